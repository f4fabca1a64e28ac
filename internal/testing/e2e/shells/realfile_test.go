package shells

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
)

// The tests here ask whether the real file ends up as it would if a tool had written to it.
// That does not depend on the shell.
func inBash(t *testing.T) machine {
	t.Helper()
	t.Parallel()
	return newMachine(t, dialects[0])
}

// change edits the real file.
func (m machine) change(edit func(*api.Config)) {
	m.t.Helper()
	config := m.config()
	edit(config)
	m.Write(m.t, m.Kubeconfig, kubeconfigtest.Write(m.t, config))
}

// addContexts adds some number of contexts, each with a long token.
func (m machine) addContexts(n int) {
	m.t.Helper()
	m.change(func(c *api.Config) {
		for i := range n {
			name := fmt.Sprint("c", i)
			c.Clusters[name], c.AuthInfos[name] = &api.Cluster{Server: "https://" + name + ".invalid"}, &api.AuthInfo{Token: strings.Repeat("t", 900)}
			c.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
		}
	})
}

func names[T any](entries map[string]T) string {
	return strings.Join(slices.Sorted(maps.Keys(entries)), " ")
}

// hold runs a line, and keeps the terminal from its next prompt until release is called.
func (s *session) hold(line string) (release func()) {
	s.t.Helper()
	gate := fmt.Sprintf("go-%p-%d", s, s.lines)
	s.begin(fmt.Sprintf(`%s; code=$?; echo held-$code; until [ -e ~/%s ]; do sleep 0.05; done; (exit $code)`, line, gate))
	return func() { s.Write(s.t, gate, "") }
}

func (s *session) awaitHeld() {
	s.t.Helper()
	if shown, groups := s.await(`held-(\d+)`); groups[1] != "0" {
		s.t.Fatalf("the line failed:\n%s", shown)
	}
}

func TestAWriteThatIsCutShortLeavesTheFileAlone(t *testing.T) {
	m := inBash(t)
	m.addContexts(20)
	s := m.onDev()
	file := m.Read(t, m.Kubeconfig)
	s.run("(ulimit -f 8; kubectl config set-context --current --namespace=x)", 1, "nothing of it was saved")
	s.at("dev")
	if m.Read(t, m.Kubeconfig) != file {
		m.failWithFile("the file changed")
	}
}

func TestOnAFullDiskTheFileIsSafeAndThePromptIsTrue(t *testing.T) {
	m := inBash(t)
	m.addContexts(20)
	m.Write(t, "disk/.keep", "")
	m.program("small-disk", `exec unshare -rm sh -c 'mount -t tmpfs -o size=1m tmpfs ~/disk && XDG_STATE_HOME=~/disk exec "$@"' sh "$@"`)
	if r := m.Run("small-disk", "true"); r.Code != 0 {
		t.Skipf("this test needs to mount a small disk: %s", r.Stderr)
	}
	m.name, m.args = "small-disk", append([]string{m.name}, m.args...)
	const fill = "cat /dev/zero >>~/disk/filler 2>/dev/null; "
	s := m.onDev()
	file := m.Read(t, m.Kubeconfig)

	// The longer token moves the cut into the users that follow it.
	s.begin(fill + "kubectl config set-credentials c0 --token $(printf %09000d 0)")
	shown := s.end(1)
	if m.Read(t, m.Kubeconfig) != file {
		m.failWithFile("the file changed")
	}
	s.run("kubectl config view --minify --raw >~/view 2>&1; true", 0)
	if works := strings.Contains(m.Read(t, "view"), "fake-dev"); !works && strings.Contains(shown, "<dev:") {
		t.Errorf("dev does not work, and the terminal shows:\n%s", shown)
	}
	s.run("rm ~/disk/filler", 0, "<dev:default>")
	s.run("grep fake-dev $KUBECONFIG", 0)

	s.run(fill+"true", 0)
	m.Must(t, "kubectl", "config", "delete-context", "dev")
	if s.begin("true"); strings.Contains(s.end(0), "<dev:") {
		t.Errorf("the prompt still shows dev:\n%s", s.term.Output())
	}
	s.at("nowhere")
}

func TestAnotherTerminalsSwitchesNeverFailKubectl(t *testing.T) {
	m := inBash(t)
	m.addContexts(450)
	a, b := m.onDev(), m.open()
	b.begin("until [ -e ~/stop ]; do kcm use c1 && kcm use c2 || break; done >/dev/null 2>&1; test -e ~/stop")
	for i := range 3 {
		a.run(fmt.Sprintf("kubectl config use-context staging && kubectl config use-context c%d", i), 0, fmt.Sprintf("<c%d:default>", i))
	}
	m.Write(t, "stop", "")
	b.end(0)
	a.run("kubectl config get-contexts c449", 0)
}

func TestUndoIgnoresWhatWaitsInAnotherTerminal(t *testing.T) {
	m := inBash(t)
	a, b := m.onDev(), m.onDev()
	a.run("kcm rm staging", 0)
	release := b.hold("kubectl config set-credentials dev --token renewed")
	b.awaitHeld()
	a.run("kcm undo", 0)
	release()
	b.end(0)
	if c := m.config(); names(c.Contexts) != "dev prod staging" || c.AuthInfos["dev"].Token != "renewed" {
		m.failWithFile("want staging back, and the new token")
	}
}

func TestIdleTerminalsRenewOneUserInTurn(t *testing.T) {
	m := inBash(t)
	for i, s := range []*session{m.onDev(), m.onDev(), m.onDev()} {
		token := fmt.Sprint("token-", i)
		s.run("kubectl config set-credentials dev --token "+token, 0)
		if c := m.config(); names(c.AuthInfos) != "dev prod staging" || c.AuthInfos["dev"].Token != token {
			m.failWithFile("want " + token)
		}
	}
}

func TestThePythonClientSavesATokenLongAfterItLoaded(t *testing.T) {
	m := inBash(t)
	python := m.startPython()
	s := m.onDev()
	python.ask("load", s.pin())
	m.Must(t, "kcm", "rm", "staging")
	m.Must(t, "kubectl", "config", "set-credentials", "prod", "--token", "elsewhere")
	s.run("true", 0)
	python.ask("save", "dev", "renewed")
	s.run("true", 0)
	if c := m.config(); names(c.Contexts) != "dev prod" || names(c.AuthInfos) != "dev prod" ||
		c.AuthInfos["dev"].Token != "renewed" || c.AuthInfos["prod"].Token != "elsewhere" {
		m.failWithFile("want only the token to change")
	}
}

func TestAReadOnlyFileFailsAloneAndDoctorSaysSo(t *testing.T) {
	m := inBash(t)
	team := m.Write(t, "team.yaml", kubeconfigtest.Single("team", "https://team.invalid", "fake-team"))
	m.Must(t, "chmod", "400", team)
	m.Set("KUBECONFIG", m.Kubeconfig+":"+team)
	s := m.onDev()
	s.run("kubectl config set-credentials team --token precious && kubectl config set-context new --cluster prod --user prod && kcm use new", 0, "set-aside")
	s.at("prod")
	if m.config().Contexts["new"] == nil {
		m.failWithFile("want the new context")
	}
	if r := m.Run("kcm", "doctor"); !strings.Contains(r.Stdout, "set-aside") {
		t.Errorf("doctor is silent: %v", r)
	}
	s.run("grep -r precious $XDG_STATE_HOME/kcm/set-aside", 0)
}

// kube-ps1 asks kubectl again only if the file is newer than its last answer.
func TestAPromptThatGoesByTheFilesTimeIsRight(t *testing.T) {
	m := inBash(t)
	m.needsRecentBash()
	m.Write(t, m.startup, m.load+`
cached() { if [[ $KUBECONFIG != "$path" || $KUBECONFIG -nt ~/asked ]]; then path=$KUBECONFIG shown=$(kubectl config current-context); touch ~/asked; fi; }
PROMPT_COMMAND+=';cached' PS1='<$shown> '
`)
	s := m.onDev()
	s.run("kubectl config use-context staging", 0, "<staging>")
	m.Must(t, "kcm", "rename", "staging", "test")
	s.run("true", 0, "<test>")
}

func TestARecreatedClusterReplacesTheDeadOne(t *testing.T) {
	m := inBash(t)
	m.program("delete", "for kind in context cluster user; do kubectl config delete-$kind kind-lab; done; kubectl config unset current-context")
	m.program("create", `set -e; kubectl config set-cluster kind-lab --server https://$1.invalid; kubectl config set-credentials kind-lab --token $1
kubectl config set-context kind-lab --cluster kind-lab --user kind-lab; kubectl config use-context kind-lab`)
	m.Must(t, "create", "first")
	s := m.open()
	s.run("kcm use kind-lab --isolate", 0)
	for server, lines := range map[string][]string{"second": {"delete", "create second"}, "third": {"delete; create third"}} {
		for _, line := range lines {
			s.run(line, 0)
		}
		s.at(server)
		if c := m.config(); names(c.Clusters) != "dev kind-lab prod staging" || len(c.Contexts)+len(c.AuthInfos) != 8 || c.AuthInfos["kind-lab"].Token != server {
			m.failWithFile("want one kind-lab")
		}
	}
}

func TestALogoutRemovesAllThatItRemoved(t *testing.T) {
	m := inBash(t)
	m.addContexts(3)
	m.program("logout-of", `for name; do for kind in context cluster user; do kubectl config delete-$kind $name; done; done`)
	s := m.onDev()
	s.run("logout-of c0 c1 c2 staging prod", 0)
	if c := m.config(); names(c.Contexts)+names(c.Clusters)+names(c.AuthInfos) != "devdevdev" {
		m.failWithFile("want dev alone")
	}
	s.run("logout-of dev", 0)
	s.at("nowhere")
	if c := m.config(); len(c.Contexts)+len(c.Clusters)+len(c.AuthInfos) != 0 {
		m.failWithFile("want nothing")
	}
}

func TestAJobThatOutlivesItsCommandHasNoContext(t *testing.T) {
	m := inBash(t)
	m.program("job", `until [ -e ~/go ]; do sleep 0.05; done; kubectl config view --minify >~/job.out 2>&1; echo ended >>~/job.out`)
	m.Must(t, "kcm", "exec", "dev", "--", "sh", "-c", "job >/dev/null 2>&1 &")
	m.Write(t, "go", "")
	// With a current context that does not exist, kubectl does not fall back to localhost.
	if out := m.awaitFile("job.out", "ended"); !strings.Contains(out, "cannot locate context kcm:no-context") {
		t.Errorf("the job saw:\n%s", out)
	}
}

func TestANewTerminalCarriesWhatAClosedOneLeft(t *testing.T) {
	m := inBash(t)
	m.Must(t, "bash", "-c", m.load+"\nkcm use staging; kubectl config set-credentials staging --token left; true")
	if m.open(); m.config().AuthInfos["staging"].Token != "left" {
		m.failWithFile("the token still waits")
	}
}

func TestAGuardedLoginIsChangedFieldByField(t *testing.T) {
	m := inBash(t)
	login := map[string]string{"client-id": "app", "idp-issuer-url": "https://login.invalid", "refresh-token": "long", "id-token": "old"}
	m.change(func(c *api.Config) {
		c.AuthInfos["prod"] = &api.AuthInfo{AuthProvider: &api.AuthProviderConfig{Name: "oidc", Config: login}}
		c.AuthInfos["staging"] = &api.AuthInfo{Exec: &api.ExecConfig{APIVersion: "client.authentication.k8s.io/v1beta1", Command: "login"}}
	})
	m.Must(t, "kcm", "protect", "prod", "staging", "--access", "read-only")
	s := m.open()
	s.run("kcm use prod", 0)
	s.run("kubectl config set-credentials prod --auth-provider=oidc --auth-provider-arg=id-token=new", 0, "<prod:")
	s.run("kubectl config set-credentials staging --exec-env=A=b --exec-arg=now", 0)
	c := m.config()
	plugin := c.AuthInfos["staging"].Exec
	if login["id-token"] = "new"; !maps.Equal(c.AuthInfos["prod"].AuthProvider.Config, login) || fmt.Sprint(plugin.Command, plugin.Args, plugin.Env) != "login[now] [{A b}]" {
		m.failWithFile("want only those fields to change")
	}
	s.run("kubectl config delete-cluster staging && kubectl config delete-user staging", 0)
	if c := m.config(); names(c.Clusters) != "dev prod" || names(c.AuthInfos) != "dev prod" {
		m.failWithFile("want staging's cluster and user gone")
	}
}
