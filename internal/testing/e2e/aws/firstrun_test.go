//go:build unix

package aws

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/standin/azure"
	"kcm/internal/testing/standin/gcp"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

// usersFiles returns the content of each file that setup may change.
func (m machine) usersFiles() (all string) {
	for _, name := range []string{".kube/config", ".config/kcm/config.yaml", ".aws/config", ".zshrc"} {
		data, err := os.ReadFile(filepath.Join(m.Home, name))
		all += fmt.Sprintln(name, string(data), err)
	}
	return all
}

func TestSetupFindsEveryLoginAndASecondRunChangesNothing(t *testing.T) {
	m, _ := withFleet(t)
	m.Set("SHELL", "/bin/zsh")
	m.Write(t, ".aws/config", m.Read(t, ".aws/config")+profile("keys", m.AWS.NewKey(account, "ann")))
	google, err := gcp.Start(m.Env)
	m.must(err)
	google.AddCluster(gcp.Cluster{Name: "shop-prod"})
	m.Write(t, ".config/gcloud/credentials.db", "")
	microsoft, err := azure.Start(m.Env)
	m.must(err)
	microsoft.AddCluster(azure.Cluster{Name: "lab"})
	m.Write(t, ".azure/msal_token_cache.json", "{}")

	before := m.usersFiles()
	m.run("kcm setup", 1, "no terminal", "--yes")
	m.run("kcm setup --dry-run", 0, "api.us-east-1.platform-prod.Admin", "init zsh --pin", "--access approve", "nothing written")
	if m.usersFiles() != before {
		t.Fatal("a file changed before there was consent")
	}
	r := m.run("kcm setup --yes", 0, `source "corp"`, `source "aws"`, `source "google"`, `source "azure"`, "open a new terminal")
	if stable := m.run("kcm env --stable -o path", 0).Stdout; !strings.HasSuffix(r.Stdout, stable) {
		t.Errorf("it does not end with %s: %v", stable, r)
	}
	guarded := m.run("kcm ls -l protected -o name", 0, "shop-prod", "api.us-east-1.platform-prod.Admin", "keys").Stdout
	if strings.Contains(guarded, "staging") || strings.Contains(guarded, "lab") {
		t.Errorf("too much is guarded:\n%s", guarded)
	}
	before = m.usersFiles()
	m.run("kcm setup --yes", 0, "nothing was changed")
	if m.usersFiles() != before {
		t.Error("a second run changed a file")
	}
}

func TestABareKcmLeadsFromAStartURLToAGuardedCluster(t *testing.T) {
	m := newMachine(t)
	m.Set("SHELL", "/bin/zsh")
	m.Set("TERM", "xterm")
	m.AWS.Assign(account, "Admin")
	m.AWS.AddCluster(standin.Cluster{Name: "prod"})
	portal := m.withPortal(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, standin.RegionalStartURL, http.StatusFound)
	})
	opened := m.withBrowser()
	term := testterm.NewSilent(t, 200, 40)
	wait := term.Start(m.Command("kcm"))
	answer := func(question, typed string) {
		term.Await(question)
		term.Type(typed + "\r")
	}
	answer(`Run "kcm setup" now?`, "y")
	answer("start URL, or Enter", "http://a slip")
	answer("is not a start URL", portal)
	m.visit(opened())
	answer("add 1 context to", "y")
	answer("in your prompt?", "n")
	answer("add these lines to ~/.zshrc?", "y")
	answer("save 1 rule?", "y")
	term.Await("Lens")
	// An open terminal follows the file, and would be refused there.
	if code, config := wait(), m.config(); code != 0 || len(config.Contexts) != 1 || config.CurrentContext != "" {
		t.Errorf("exit code %d, on %q:\n%s", code, config.CurrentContext, term.Output())
	}
	if lines := m.Read(t, ".zshrc"); !strings.Contains(lines, "init zsh") || strings.Contains(lines, "PROMPT") {
		t.Errorf("got:\n%s", lines)
	}
	m.run("kcm protect", 0, "approve")
}

func TestSetupWritesNothingThatIsDeclined(t *testing.T) {
	m, _ := withFleet(t)
	m.Set("SHELL", "/bin/zsh")
	before := m.usersFiles()
	term, wait := m.atTerminal("kcm setup")
	for _, question := range []string{"add 4 contexts", "in your prompt?", "add these lines"} {
		term.Await(question)
		term.Type("n\r")
	}
	if code := wait(); code != 0 || m.usersFiles() != before {
		t.Errorf("exit code %d:\n%s\n%s", code, term.Output(), m.usersFiles())
	}
}

func TestAMachineWithOnlyExportedKeysIsToldEachNextStep(t *testing.T) {
	m := newMachine(t)
	m.Set("SHELL", "/bin/zsh")
	m.run("kcm setup --yes", 0, `"kcm sync eks" adds their clusters`)
	m.run("kcm status", 0, `run "kcm" to pick one`)
}

func TestThePromptIsShortAndWarnsBeforeALoginEnds(t *testing.T) {
	m, _ := withFleet(t)
	m.run("kcm sync eks --sso-session corp", 0)
	m.run("kcm use "+fleetNames("Admin")[0], 0)
	shows := func(line, want string) {
		t.Helper()
		if got := m.run(line, 0).Stdout; got != want+"\n" {
			t.Errorf("%s gave %q, want %q", line, got, want)
		}
	}
	// Without a refresh token, a login ends when its file says.
	endsIn := func(left time.Duration) {
		m.Write(t, fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("corp"))),
			fmt.Sprintf(`{"accessToken": "x", "expiresAt": %q}`, time.Now().Add(left).UTC().Format(time.RFC3339)))
	}
	const here = "api.platform-prod:default"
	_, err := m.AWS.LogIn(m.Home, "corp", time.Minute)
	m.must(err)
	shows("kcm prompt", here)
	endsIn(2 * time.Hour)
	shows("kcm prompt", here)
	endsIn(-time.Minute)
	shows("kcm prompt", here+" [login ended]")
	shows("kcm prompt --format {context}{label}", fleetNames("Admin")[0])

	endsIn(20 * time.Minute)
	m.Write(t, ".bashrc", `eval "$(kcm init bash --pin)"; PS1='<$KCM_PROMPT> '`)
	term, _ := m.atTerminal("exec bash --noprofile -i")
	term.Await("<" + here + " [login ")
	endsIn(8 * time.Hour)
	term.Type("\r")
	term.Await("<" + here + ">")
}

func TestTheGateRefusesByTheShortNameOrTheAlias(t *testing.T) {
	testenv.Need(t, "kubectl")
	m, _ := withFleet(t)
	m.run("kcm sync eks --sso-session corp", 0)
	name := fleetNames("Admin")[0]
	m.run("kcm protect "+name+" --access read-only", 0)
	write := "kcm exec " + name + " -- kubectl delete --raw /api/v1/namespaces/shop/pods/cart"
	m.run(write, 1, "kcm: api.platform-prod is read-only", `"kcm unlock `+name+`"`)
	m.run("kcm alias pay "+name, 0)
	m.run(write, 1, "kcm: pay is read-only")
}
