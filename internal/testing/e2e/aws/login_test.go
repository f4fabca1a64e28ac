//go:build unix

package aws

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

const (
	tokenCommand = "kcm token eks --cluster-name api --sso-session corp --account " + account + " --sso-role Admin"
	question     = "Log in now? [Y/n]"
)

// atTerminal starts a shell command with a person at it.
func (m machine) atTerminal(script string) (term *testterm.Silent, wait func() int) {
	term = testterm.NewSilent(m.t, 200, 40)
	return term, term.Start(m.Command("sh", "-c", script))
}

// withBrowser installs a browser, and returns a function that waits for its page.
func (m machine) withBrowser() (opened func() string) {
	script := filepath.Join(m.Bin, "browser")
	m.must(os.WriteFile(script, []byte("#!/bin/sh\necho \"$1\" >\"$0.page\"\n"), 0o700))
	m.Set("BROWSER", script)
	return func() string {
		defer os.Remove(script + ".page")
		read := func() string {
			page, _ := os.ReadFile(script + ".page")
			return string(page)
		}
		return strings.TrimSpace(testterm.Await(m.t, "a page", read, func(s string) bool { return strings.HasSuffix(s, "\n") }))
	}
}

// visit loads a loopback page as a browser does.
func (m machine) visit(page string) string {
	m.t.Helper()
	if !strings.HasPrefix(page, "http://127.0.0.1:") {
		m.t.Fatalf("%s is not on this machine", page)
	}
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(page)
	m.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	m.must(err)
	return string(body)
}

// expire leaves a login that cannot be refreshed.
func (m machine) expire() {
	_, err := m.AWS.LogIn(m.Home, "corp", -time.Minute)
	m.must(err)
	m.AWS.EndLogins()
}

func TestLoginInABrowser(t *testing.T) {
	m, _ := withFleet(t)
	m.expire()
	opened := m.withBrowser()

	m.AWS.AnswerPolls("AccessDeniedException")
	term, wait := m.atTerminal("kcm login")
	m.visit(opened())
	term.Await("was declined")
	if code := wait(); code != 1 {
		t.Errorf("a declined login gave exit code %d", code)
	}

	term, wait = m.atTerminal("kcm login")
	page, err := url.Parse(opened())
	m.must(err)
	if got := m.visit(page.Query().Get("redirect_uri") + "?code=1&state=another"); !strings.Contains(got, "not the login") {
		t.Errorf("the answer to another login got %q", got)
	}
	if got := m.visit(page.String()); !strings.Contains(got, "received your login") {
		t.Errorf("the browser shows %q", got)
	}
	if code := wait(); code != 0 {
		t.Fatalf("exit code %d: %s", code, term.Output())
	}
	m.called("StartDeviceAuthorization", 0)
	m.parse(m.run(tokenCommand, 0))

	for _, line := range []string{"kcm login --use-device-code", "kcm login --no-browser", "SSH_CONNECTION=1 kcm login", "BROWSER= DISPLAY= SSH_TTY=1 kcm login"} {
		term, wait = m.atTerminal(line)
		term.Await(standin.UserCode)
		wait()
	}
	m.called("StartDeviceAuthorization", 4)
}

// The AWS CLI's own login shows that the stand-in's page asks for what the real one does.
func TestTheAWSCLILogsInAtTheSamePage(t *testing.T) {
	testenv.Need(t, "aws")
	m, _ := withFleet(t)
	m.expire()
	opened := m.withBrowser()
	term, wait := m.atTerminal("aws sso login --sso-session corp")
	m.visit(opened())
	if code := wait(); code != 0 {
		t.Fatalf("exit code %d: %s", code, term.Output())
	}
	m.parse(m.run(tokenCommand, 0))
}

func TestParallelCallersAreOfferedOneLogin(t *testing.T) {
	m, _ := withFleet(t)
	m.Set("SSH_TTY", "1")
	m.expire()
	term, wait := m.atTerminal("for i in 1 2 3 4 5; do echo manifest | " + tokenCommand + " >token$i & done; wait")
	term.Await(question)
	term.Type("\r")
	wait()
	if asked := strings.Count(term.Output(), question); asked != 1 {
		t.Errorf("asked %d times: %s", asked, term.Output())
	}
	m.called("StartDeviceAuthorization", 1)
	for _, file := range []string{"token1", "token2", "token3", "token4", "token5"} {
		m.parse(testenv.Result{Stdout: m.Read(t, file)})
	}
}

func TestKubectlLogsInAndKeepsItsInput(t *testing.T) {
	testenv.Need(t, "kubectl")
	m := newMachine(t)
	testcluster.Start(t, m.Env, testcluster.Options{Name: "prod"})
	_, err := m.AWS.AddFleet(standin.Fleet{Regions: 1}, m.Home)
	m.must(err)
	m.run("kcm sync eks --sso-session corp", 0, "prod.")
	m.Set("SSH_TTY", "1")
	m.expire()
	term, wait := m.atTerminal(`echo '{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop"}}' | kubectl create -f -`)
	term.Await(question)
	term.Type("\r")
	term.Await("namespace/shop created")
	if code := wait(); code != 0 {
		t.Errorf("exit code %d: %s", code, term.Output())
	}
}

func TestASyncLogsInAndCarriesOn(t *testing.T) {
	for _, flags := range []string{"--sso-session corp", "--all-profiles"} {
		m, _ := withFleet(t)
		m.Set("SSH_TTY", "1")
		config := m.Read(t, ".aws/config")
		for _, id := range []string{account, staging} {
			config += "[profile p" + id + "]\nsso_session = corp\nsso_role_name = Admin\nsso_account_id = " + id + "\n"
		}
		m.Write(t, ".aws/config", config)
		m.expire()
		term, wait := m.atTerminal("kcm sync eks " + flags)
		term.Await(question)
		term.Type("y\r")
		if code := wait(); code != 0 || len(m.config().Contexts) != 4 || strings.Count(term.Output(), question) != 1 {
			t.Errorf("%s: exit code %d: %s", flags, code, term.Output())
		}
	}
}

func TestAFanOutAsksOnceBeforeItStarts(t *testing.T) {
	m, _ := withFleet(t)
	m.run("kcm sync eks --sso-session corp", 0)
	m.Set("SSH_TTY", "1")
	m.expire()
	term, wait := m.atTerminal("kcm exec '*' -- " + tokenCommand + " >tokens")
	term.Await(question)
	term.Type("\r")
	if code := wait(); code != 0 || strings.Count(m.Read(t, "tokens"), "k8s-aws-v1.") != 4 {
		t.Errorf("exit code %d: %s", code, term.Output())
	}
}

func TestALoginIsNotPressedOnAnyone(t *testing.T) {
	m, _ := withFleet(t)
	m.expire()
	for _, script := range []string{tokenCommand + " 2>/dev/null", "stty raw; " + tokenCommand, "set -m; " + tokenCommand + " & wait $!"} {
		term, wait := m.atTerminal(script)
		if code := wait(); code != 1 || strings.Contains(term.Output(), question) {
			t.Errorf("%s: exit code %d: %s", script, code, term.Output())
		}
	}
	// kubectl runs a failing plugin again and again.
	term, wait := m.atTerminal(tokenCommand + "; " + tokenCommand)
	term.Await(question)
	term.Type("n\r")
	if code := wait(); code != 1 || strings.Count(term.Output(), question) != 1 {
		t.Errorf("exit code %d: %s", code, term.Output())
	}
	term.Await(`run "kcm login --sso-session corp"`)
	m.called("RegisterClient", 0)
}

// withPortal serves a company's own start URL on this machine.
func (m machine) withPortal(serve http.HandlerFunc) string {
	server := httptest.NewTLSServer(serve)
	m.t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	m.Set("AWS_CA_BUNDLE", m.Write(m.t, "ca.pem", string(ca)))
	return server.URL
}

func TestAStartURLIsAllThatANewColleagueNeeds(t *testing.T) {
	m := newMachine(t)
	m.AWS.Assign(account, "Admin")
	m.AWS.AddCluster(standin.Cluster{Name: "api"})
	vanity := m.withPortal(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/sso" {
			http.Redirect(w, r, standin.RegionalStartURL+"/", http.StatusFound)
		}
	})
	const before = "# mine\n[profile old]\nregion=us-west-2\n"
	m.Write(t, ".aws/config", before)

	m.run("kcm login --start-url http://corp.awsapps.com/start", 1, "not a start URL")
	m.run("kcm login --start-url "+vanity+"/blank", 1, "cannot tell the region", "--sso-region")
	m.run("kcm login --start-url "+vanity+"/blank --sso-region eu-west-1", 1, "check the start URL")
	m.run("kcm login --start-url "+vanity+"/sso --sso-session corp", 0, "added [sso-session corp]", "kcm sync eks --sso-session corp")
	m.run("kcm login --start-url "+vanity+"/sso/#/?tab=accounts", 0, "logged in to corp")
	m.run("kcm login --start-url "+standin.StartURL+" --sso-session corp", 1, "is not for this address")
	want := before + "\n[sso-session corp]\nsso_start_url = " + vanity + "/sso\nsso_region = eu-west-1\nsso_registration_scopes = sso:account:access\n"
	if got := m.Read(t, ".aws/config"); got != want {
		t.Errorf("the config file is:\n%s", got)
	}
	m.run("kcm sync eks --sso-session corp", 0, "api.us-east-1")
	m.run("kcm login --start-url "+standin.StartURL+" --sso-region us-east-1", 0, "logged in to kcm-stand-in")
}

func TestALoginFollowsItsStartURLToAnotherRegion(t *testing.T) {
	m := newMachine(t)
	m.AWS.Assign(account, "Admin")
	vanity := m.withPortal(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, standin.RegionalStartURL, http.StatusFound)
	})
	config := strings.ReplaceAll("[profile p]\nsso_session = corp\nsso_region=OLD\nsso_account_id = "+account+"\nsso_role_name = Admin\n"+
		"[sso-session other]\nsso_region = us-west-2\n\n[sso-session corp] # ours\nsso_region = OLD\nsso_start_url = "+vanity+"\n", "\n", "\r\n")
	m.Write(t, ".aws/config", strings.ReplaceAll(config, "OLD", "us-west-2"))
	m.run("kcm login --sso-session corp --verbose", 0, "RegisterClient in eu-west-1", "CreateToken in eu-west-1")
	if got := m.Read(t, ".aws/config"); got != strings.ReplaceAll(config, "OLD", "eu-west-1") {
		t.Errorf("the config file is:\n%s", got)
	}
	m.run("kcm token eks --cluster-name a --profile p --verbose", 0, "Admin in eu-west-1")
}

func TestThePortalsPageNamesItsRegion(t *testing.T) {
	m := newMachine(t)
	portal := m.withPortal(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/us-west-2":
			w.Header().Set("Content-Security-Policy", "img-src https://s3.us-east-1.amazonaws.com; report-uri https://log.sso-portal.us-west-2.amazonaws.com/log")
		case "/us-gov-west-1":
			w.Header().Set("Link", "<https://portal.sso.us-gov-west-1.amazonaws.com/>; rel=preconnect")
		default:
			_, _ = io.WriteString(w, `<meta name="region" content="eu-central-1"/>`)
		}
	})
	// The stand-in knows no such start URL, and kcm says which region it asked.
	for _, region := range []string{"us-west-2", "us-gov-west-1", "eu-central-1"} {
		m.run("kcm login --start-url "+portal+"/"+region, 1, "that "+region+" is the region")
	}
}

func TestLogoutLeavesNoWayIn(t *testing.T) {
	m, _ := withFleet(t)
	m.run("kcm sync eks --sso-session corp", 0)
	m.parse(m.run(tokenCommand, 0))
	m.run("kcm doctor", 0)
	fromSSO := m.Write(t, ".aws/cli/cache/a.json", `{"ProviderType": "sso"}`)
	kept := []string{m.Write(t, ".aws/cli/cache/b.json", `{}`), m.Write(t, ".aws/sso/cache/editor.json", `{"accessToken": "x"}`)}

	m.run("kcm logout", 0, "logged out of corp")
	m.called("Logout", 1)
	cached, _ := filepath.Glob(filepath.Join(m.Home, ".cache/kcm/aws/*.json"))
	if _, err := os.Stat(fromSSO); err == nil || len(cached) > 0 {
		t.Errorf("credentials are left: %v, %q", err, cached)
	}
	for _, file := range kept {
		m.Read(t, file)
	}
	m.run(tokenCommand, 1, "kcm login --sso-session corp")
	m.run("kcm logout", 0, "no login to end")

	m.run("kcm login", 0)
	m.AWS.Fail(standin.Fault{Action: "Logout", Status: http.StatusServiceUnavailable})
	m.run("kcm logout --sso-session corp", 3, "stays valid until it expires")
	m.run(tokenCommand, 1, "kcm login --sso-session corp")
}

func TestDoctorReportsAnExpiredLoginOnce(t *testing.T) {
	m, _ := withFleet(t)
	m.run("kcm sync eks --sso-session corp", 0)
	m.expire()
	m.run(tokenCommand, 1)
	m.AWS.ResetCalls()
	said := m.Run("kcm", "doctor").Stdout
	if strings.Count(said, `login "corp" has expired; it signs for 4 users`) != 1 || !strings.Contains(said, "kcm login --sso-session corp") {
		t.Errorf("doctor said: %s", said)
	}
	m.called("", 0)
	m.run("kcm login", 0)
	if said := m.Run("kcm", "doctor").Stdout; strings.Contains(said, "login") {
		t.Errorf("after a login, doctor said: %s", said)
	}
}
