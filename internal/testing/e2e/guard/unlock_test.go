//go:build unix

package guard

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"kcm/internal/testing/testterm"
)

func (m machine) testTerminals() {
	m.protect("read-only")
	here, there := m.open(), m.open()
	there.works("kcm use prod")
	// An unpinned terminal is pinned where it is.
	here.works("kcm unlock prod --yes; kcm current", "dev")
	here.works("kubectl --context prod create configmap from-here")
	here.works("kcm use prod --yes; kcm ns default; kcm exec prod --yes -- kubectl create configmap from-child")
	there.fails("kubectl create configmap from-there", "read-only")
	there.works("kcm status", "prod unlocked for 15m more", "(this one) prod read-only", "prod another terminal")

	// Neither "exec --unlock" nor an unlock inside "exec" reaches the terminal around it.
	there.works("kcm exec prod --unlock --yes -- kubectl create configmap from-one-command")
	there.works("kcm exec prod -- sh -c 'kcm unlock --yes && kubectl create configmap from-inside'")
	there.works("kcm lock", "other terminals have")
	there.fails("kubectl create configmap from-there", "read-only")

	there.works("kcm lock --all")
	here.fails("kubectl create configmap from-there", "read-only")
	there.works("kcm unlock --global --yes")
	here.works("kubectl create configmap from-everywhere")
	here.works("kcm use prod --read-only")
	here.fails("kubectl create configmap from-there", "--read-only")
	here.fails("kcm ns kube-system; kubectl -n default create configmap from-there", "--read-only")
	here.fails("kcm token eks --cluster-name other", "read-only")
	here.works("kcm use prod --yes; kubectl -n default create configmap from-here-again")
	for _, name := range []string{"here", "child", "one-command", "inside", "everywhere", "here-again"} {
		m.holds("from-"+name, true)
	}
	m.holds("from-there", false)
}

// writer is a child process that tries to create a ConfigMap once the file "go" exists.
const writer = `rm -f go child; (until [ -e go ]; do sleep 0.1; done; kubectl --context prod create configmap %s; echo over) >child 2>&1 &`

// watch starts a kubectl that must be running by the deadline, and end soon after it.
func (m machine) watch(term terminal, deadline time.Time) {
	m.t.Helper()
	term.works("rm -f watch; (kubectl get configmaps --watch; echo over) >watch 2>&1 &")
	m.awaitFile("watch", "greeting")
	m.awaitFile("watch", "over")
	if late := time.Since(deadline); late < -time.Second {
		m.t.Errorf("the watch ended %v early:\n%s", -late, m.Read(m.t, "watch"))
	}
}

func (m machine) testExpiry() {
	m.protect("locked")
	term := m.open()
	term.works("kcm use prod")
	term.works(fmt.Sprintf(writer, "after-expiry"))
	deadline := time.Now().Add(8 * time.Second)
	term.works("kcm unlock --yes --for 8s")
	m.watch(term, deadline)
	term.works("touch go")
	if said := m.awaitFile("child", "over"); !strings.Contains(said, "prod is locked") {
		m.t.Errorf("the child said %s", said)
	}
	m.holds("after-expiry", false)
}

func (m machine) testTimeLimit() {
	m.Write(m.t, ".config/kcm/config.yaml", "protected: {names: [prod], timeLimit: 8s}")
	term := m.open()
	deadline := time.Now().Add(8 * time.Second)
	term.works("kcm use prod --yes; kubectl create configmap in-time")
	term.works(fmt.Sprintf(writer, "too-late"))
	m.watch(term, deadline)
	// The limit still binds the child once the prompt has dropped the context.
	term.works("__kcm_hook; touch go", "time limit")
	if said := m.awaitFile("child", "over"); !strings.Contains(said, "the time limit on prod is up") {
		m.t.Errorf("the child said %s", said)
	}
	m.holds("in-time", true)
	m.holds("too-late", false)
	term.works("kcm use prod --yes; kubectl get configmaps")
}

func (m machine) testToken() {
	direct := func(args ...string) bool { return m.Run("kubectl", append(args, "get", "configmaps")...).Code == 0 }
	if !direct("--context", "prod") {
		m.t.Fatal("the context does not work")
	}
	m.protect("read-only")
	if r := m.Run("kubectl", "--context", "prod", "create", "configmap", "unpinned"); !strings.Contains(r.Stderr, "kcm env --stable") {
		m.t.Errorf("outside a pin: %v", r)
	}
	m.holds("unpinned", false)
	// kcm's own reads need no unlock.
	m.Must(m.t, "kcm", "exec", "prod", "--env-from", "configmap/greeting", "--", "sh", "-c", `test "$value" = hello`)
	if r := m.Run("kcm", "doctor", "--online", "prod"); !strings.Contains(r.Stdout, "connected to 1 of 1") {
		m.t.Errorf("the doctor gave %v", r)
	}

	// The cluster itself stops taking a token when the unlock behind it ends.
	m.Must(m.t, "kcm", "unlock", "prod", "--global", "--yes", "--for", "8s")
	deadline := time.Now().Add(8 * time.Second)
	var reply struct {
		Status struct {
			Token               string
			ExpirationTimestamp time.Time
		}
	}
	printed := m.Must(m.t, "kcm", "token", "eks", "--cluster-name", "test", "--region", m.cluster.EKS.Region).Stdout
	if err := json.Unmarshal([]byte(printed), &reply); err != nil || reply.Status.ExpirationTimestamp.After(deadline) {
		m.t.Fatalf("got an end at %v: %v", reply.Status.ExpirationTimestamp, err)
	}
	kept := m.Write(m.t, "kept.yaml", m.cluster.Kubeconfig(m.t, "kept", reply.Status.Token))
	if !direct("--kubeconfig", kept) {
		m.t.Fatalf("the token does not work: %q", m.cluster.Refusals())
	}
	// The API server remembers a good token for ten seconds.
	time.Sleep(time.Until(deadline) + 11*time.Second)
	if direct("--kubeconfig", kept) || direct("--context", "prod") {
		m.t.Error("a token outlasted its unlock")
	}
}

func (m machine) testAgent() {
	m.Must(m.t, "kcm", "import", m.cluster.AdminKubeconfig)
	term := m.open()
	for _, context := range []string{"prod", "admin"} {
		inside := "kcm exec " + context + " --read-only --hide-secrets -- "
		term.works(inside+"kubectl get configmap greeting -o yaml", "hello")
		term.works(inside+"kcm ns", "default")
		term.fails(inside+"kubectl get secrets -A", "--hide-secrets")
		term.fails(inside+"kubectl create configmap by-agent", "--read-only")
		term.fails(inside+"kcm exec "+context+" --read-only=false -- kubectl create configmap by-agent", "--read-only")
		term.fails(inside+`bash -c 'eval "$(kcm init bash)"; kcm use `+context+`; kubectl get secret password'`, "--hide-secrets")
		term.fails(inside+`bash -c 'eval "$(kcm env `+context+`)"; kubectl get secret password'`, "--hide-secrets")
		if seen := term.works(inside + "sh -c 'env; cat $KUBECONFIG; kcm status -o json; kcm ls -o json'"); strings.Contains(seen, m.cluster.AdminToken) {
			m.t.Errorf("the real token is in sight:\n%s", seen)
		}
	}
	m.holds("by-agent", false)
}

func (m machine) testPrompt() {
	m.protect("read-only")
	m.Write(m.t, ".bashrc", `eval "$(kcm init bash)"; PS1='<$KCM_PROMPT> '`)
	screen := testterm.NewSilent(m.t, 200, 40)
	screen.Start(m.Command("env", "NO_COLOR=1", "bash", "--noprofile", "-i"))
	// until presses Enter until the prompt is as wanted.
	until := func(label string) {
		m.t.Helper()
		prompt := "<prod:default [" + label + "]> "
		testterm.Await(m.t, prompt, func() string {
			screen.Type("\r")
			time.Sleep(100 * time.Millisecond)
			return screen.Output()
		}, func(shown string) bool { return strings.HasSuffix(shown, prompt) })
	}
	screen.Type("kcm use prod\r")
	until("read-only")
	screen.Type("kcm unlock --for 65s\r")
	screen.Await(`unlock "prod" for 1m5s in this terminal? [y/N]`)
	screen.Type("y\r")
	until("unlocked 2m")
	until("unlocked 1m")
	m.Must(m.t, "kcm", "lock", "--all")
	until("read-only")
	m.protect("locked")
	until("locked")
	screen.Type("exit\r")
}
