//go:build unix

package guard

import (
	"net/http"
	"strings"
	"syscall"
	"time"

	"kcm/internal/testing/testterm"
)

func (m machine) testSmallUnlock() {
	m.cluster.AddNamespace(m.t, "shop")
	m.protect("read-only")
	term := m.open()
	const k = "kubectl --context prod "
	term.works("kcm use prod; kcm unlock -n shop --yes; " + k + "-n shop create configmap in-shop")
	term.fails(k+"create configmap outside-shop", "outside namespace shop")
	term.fails(k+"delete namespace shop --wait=false", "outside namespace shop")
	term.works("kcm use dev; kcm prompt", "dev:default [prod/shop unlocked 15m]")
	if r := m.admin("-n", "shop", "get", "configmap", "in-shop"); r.Code != 0 {
		m.t.Error(r)
	}

	// A terminal closes, and leaves a copy of its pin and of its variables, as in a tmux server.
	m.Must(m.t, "bash", "-c", `set -e; eval "$(kcm init bash)"; kcm use prod; kcm unlock --for 8h --yes; cp $KUBECONFIG copy; export -p >variables; `+k+"create configmap while-open; true")
	term.fails(k+"--kubeconfig copy create configmap outside-shop", "kcm: ")
	term.fails("(. ./variables; "+k+"create configmap outside-shop)", "kcm")
	// So it does without "kcm init".
	screen := testterm.NewSilent(m.t, 200, 24)
	screen.Start(m.Command("bash", "-c", `eval "$(kcm env prod)"; sh -c 'kcm unlock --yes; true'; export -p >variables; `+k+"create configmap by-env; true"))()
	term.fails("(. ./variables; "+k+"create configmap outside-shop)", "prod is read-only")
	m.holds("by-env", true)
	m.holds("while-open", true)
	m.holds("outside-shop", false)
}

func (m machine) testRequirePerson() {
	m.protect("read-only")
	term := m.open()
	term.works("kcm use prod")
	for _, line := range []string{"kcm unlock prod", "kcm exec prod --unlock -- true", "kcm use prod --global"} {
		if said := term.fails(line, "ask a person"); strings.Contains(said, "--yes") {
			m.t.Errorf("%s says %s", line, said)
		}
	}
	m.Write(m.t, ".config/kcm/config.yaml", "protected: {requirePerson: true, rules: [{names: [prod], access: read-only}]}")
	for _, line := range []string{
		"kcm unlock --yes", "kcm unlock --global --yes", "kcm exec prod --unlock --yes -- true",
		"kcm protect prod --remove", "kcm protect prod --access ask", "kcm protect --forget prod",
	} {
		term.fails(line, "ask a person")
	}
	term.fails("kubectl --context prod create configmap by-script", "read-only")
	m.holds("by-script", false)

	screen := testterm.NewSilent(m.t, 200, 24)
	wait := screen.Start(m.Command("kcm", "exec", "prod", "--unlock", "--yes", "--", "kubectl", "--context", "prod", "create", "configmap", "by-person"))
	screen.Await("[y/N]")
	screen.Type("y\r")
	wait()
	m.holds("by-person", true)
}

func (m machine) testKeptRules() {
	term := m.open()
	const write = "kubectl --context prod create configmap by-cron"
	term.works("kubectl --context prod get configmap greeting") // the token is now warm
	term.fails("kcm exec dev --read-only -- env -u KCM_READ_ONLY kcm token eks --cluster-name test --region "+m.cluster.EKS.Region, "--read-only")
	m.t.Cleanup(func() { m.Run("kcm", "protect", "--forget", "mine.yaml") })
	term.works("KCM_CONFIG=mine.yaml kcm protect prod --access read-only")
	term.fails(write, "is read-only")
	term.fails("(cd /; "+likeCron+`PATH="$PATH" `+write+")", "is read-only")
	m.Write(m.t, "mine.yaml", "")
	term.fails(write, "mine.yaml is empty")
	term.works("kcm protect --forget mine.yaml; kubectl --context prod get configmap greeting")
	m.Write(m.t, ".config/kcm/config.yaml", "protected: {names: [prod], acess: locked}")
	term.fails(write, "acess")
	m.holds("by-cron", false)
}

func (m machine) testAdvice() {
	m.Must(m.t, "kcm", "import", m.cluster.AdminKubeconfig)
	term := m.open()
	const stored = `find "$XDG_STATE_HOME" "$XDG_CONFIG_HOME" ~/.kube -type f -exec cksum {} + | sort`
	before := term.works(stored)
	if term.works("command kcm protect '*prod*' --access locked --dry-run", "nothing written"); term.works(stored) != before {
		m.t.Errorf("a dry run has changed some of\n%s", before)
	}
	term.fails("kcm protect -l namespace=kube-system", "protects whole clusters")
	term.works("kcm protect --tag env=prod --access read-only; kcm doctor || true", `"prod" is named like production`)
	m.protect("read-only")
	term.works("kcm export admin >exported", "nothing guards it")
	term.works("kcm use prod; kubectl --context prod get configmap greeting")
	for _, flag := range []string{"--token " + m.cluster.AdminToken, "--user admin"} {
		term.fails("kubectl --context prod create configmap by-flag "+flag, "takes only its context's own user")
		term.fails("kubectl --context prod --cache-dir $(mktemp -d) get configmaps "+flag, "takes only its context's own user")
	}
	m.holds("by-flag", false)
}

func (m machine) testEditPastTheLimit() {
	m.Write(m.t, ".config/kcm/config.yaml", "protected: {names: [prod], timeLimit: 1s}")
	m.Write(m.t, "other", m.cluster.Kubeconfig(m.t, "a", "fake"))
	term := m.open()
	defer term.works("chmod 600 ~/.kube/config")
	term.works("kcm use prod --yes; kubectl config set-credentials extra --token edited; kubectl config set-context extra --cluster dev --user extra; chmod 400 ~/.kube/config")
	term.works("sleep 2; kcm --kubeconfig other rename a b")
	if other := m.Read(m.t, "other"); strings.Contains(other, "extra") || !strings.Contains(other, "name: b") {
		m.t.Errorf("the other file is now\n%s", other)
	}
}

func (m machine) testOneServer() {
	m.program("tsh", "echo '"+pluginReply(m.cluster.AdminToken, time.Now().Add(time.Hour))+"'")
	m.addPluginContext("tp-staging", "tsh", "kube,credentials,--kube-cluster=staging")
	m.addPluginContext("tp-prod", "tsh", "kube,credentials,--kube-cluster=prod")
	term := m.open()
	term.works("kcm protect tp-prod --access read-only; kcm use dev; kubectl --context tp-staging create configmap in-staging")
	term.works("kcm protect tp-staging --access read-only; kcm unlock tp-staging --yes; kubectl --context tp-staging label configmap in-staging a=b")
	term.fails("kubectl --context tp-prod create configmap in-prod", "tp-prod is read-only")
	m.holds("in-staging", true)
	m.holds("in-prod", false)
}

func (m machine) testRaisedLevel() {
	term := m.onProd()
	running := m.client(term)
	term.works("rm -f watch; (kubectl --context prod get configmaps --watch; echo over) >watch 2>&1 &")
	m.awaitFile("watch", "greeting")
	m.Write(m.t, ".config/kcm/config.yaml", "protected: {names: [prod], access: locked}")
	m.awaitFile("watch", "over")
	if got := m.status(running); got != http.StatusForbidden {
		m.t.Errorf("a running client is answered with %d", got)
	}
}

func (m machine) testHarmless() {
	m.admin("create", "clusterrole", `CORP\devs`, "--verb", "get", "--resource", "pods")
	term := m.onProd()
	const k = "kubectl --context prod "
	term.works(k+`get clusterrole 'CORP\devs'`, `CORP\devs`)
	term.works(k+"get --raw /", "/readyz")
	// Only the server can say that it lacks OpenShift's API.
	term.fails(k+"get --raw /apis/build.openshift.io/v1/namespaces/default/builds/b/log", "NotFound")
	term.fails(k+"create --raw '/apis/project.openshift.io/v1/projectrequests?dryRun=All' -f <(echo {})", "prod is read-only")

	screen := testterm.NewSilent(m.t, 200, 24)
	wait := screen.Start(m.Command("kcm", "exec", "prod", "--", "bash", "-c", "set -m; "+k+"get namespaces & wait $! && timeout 30 "+k+"get configmaps"))
	screen.Await("kube-system")
	screen.Await("greeting")
	wait()

	port, _ := m.gate()
	term.run("HOME=$(mktemp -d) env -u XDG_STATE_HOME -u XDG_CONFIG_HOME -u XDG_CACHE_HOME " + k + "create configmap after-fault")
	m.stillGuards(term)
	if now, _ := m.gate(); now != port {
		m.t.Errorf("another HOME moved the gate from port %d to %d", port, now)
	}
}

func (m machine) testRevived() {
	term := m.onProd()
	running := m.client(term)
	answers := func(meanwhile string) {
		m.t.Helper()
		testterm.Await(m.t, "the gate", func() string {
			term.works(meanwhile)
			return http.StatusText(m.status(running))
		}, func(s string) bool { return s == "OK" })
	}
	term.works("__kcm_hook")
	if err := m.killGate().Close(); err != nil {
		m.t.Fatal(err)
	}
	term.works("command kcm doctor || true", "the gate was killed")
	// To a shell, the gate lives until the system has reaped it.
	answers("__kcm_hook")

	_, pid := m.gate()
	if pid <= 0 || syscall.Kill(pid, syscall.SIGSTOP) != nil {
		m.t.Fatalf("cannot stop the gate, process %d", pid)
	}
	defer syscall.Kill(pid, syscall.SIGCONT) //nolint:errcheck // it has been replaced by then
	term.works("command kcm doctor || true", "the gate does not answer")

	// A command that is running replaces one that hangs, and one that is killed.
	term.works(`rm -f go; (command kcm exec prod -- sh -c 'until [ -e go ]; do sleep 0.1; done'; echo over) >child 2>&1 &`)
	defer m.awaitFile("child", "over")
	defer m.Write(m.t, "go", "")
	running.Timeout = time.Second
	answers("true")
	_, pid = m.gate()
	if pid <= 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
		m.t.Fatalf("cannot kill the gate, process %d", pid)
	}
	answers("true")
}
