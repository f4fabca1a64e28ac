//go:build unix

package guard

import (
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
	"kcm/internal/text"
)

// addPluginContext adds a context for the server, whose user runs a program with some arguments.
func (m machine) addPluginContext(name, program, args string) {
	m.Must(m.t, "kcm", "import", m.cluster.AdminKubeconfig)
	m.Must(m.t, "kubectl", "config", "set-credentials", name, "--exec-api-version", "client.authentication.k8s.io/v1beta1", "--exec-command", program, "--exec-arg", args)
	m.Must(m.t, "kubectl", "config", "set-context", name, "--cluster", "admin", "--user", name)
}

func pluginReply(token string, expires time.Time) string {
	return `{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","status":{"token":"` + token +
		`","expirationTimestamp":"` + expires.UTC().Format(time.RFC3339) + `"}}`
}

func (m machine) testWithAndAllow() {
	m.cluster.AddNamespace(m.t, "sandbox")
	m.Must(m.t, "kcm", "import", m.cluster.AdminKubeconfig)
	term := m.open()
	const inside = "kcm exec admin --with 'pro*' --read-only --allow admin/sandbox -- "
	if got := term.works(inside + "kubectl config get-contexts -o name"); got != "admin\nprod" {
		m.t.Errorf("the contexts are %q", got)
	}
	// With no token in the cache, the gate's plugin runs the whole of "kcm token eks" inside the restriction.
	term.works(`rm -rf "$XDG_CACHE_HOME/kcm/aws"; ` + inside + "kubectl --context prod get configmap greeting")
	term.works(inside + "kubectl --context admin -n sandbox create configmap allowed")
	for _, line := range []string{
		"kubectl --context admin -n default create configmap beyond", "kubectl --context prod -n sandbox create configmap beyond",
		"kubectl --context admin delete namespace sandbox --wait=false",
		"kcm exec admin --read-only --allow default -- kubectl --context admin -n default create configmap beyond",
		"kcm exec prod -- kubectl --context prod -n sandbox create configmap beyond",
	} {
		term.fails(inside+line, "--read-only")
	}
	term.works(inside + "kcm exec admin -- kubectl --context admin -n sandbox create configmap allowed-inside")
	term.fails("kcm exec prod -- kcm exec dev -- true", "has only prod")
	m.protect("read-only")
	term.fails(inside+"kubectl --context admin -n sandbox create configmap beyond", "admin is read-only", "--allow does not open admin/sandbox")
	m.holds("beyond", false)
	if got := m.admin("-n", "sandbox", "get", "configmaps", "-o", "name").Stdout; got != "configmap/allowed\nconfigmap/allowed-inside\n" {
		m.t.Errorf("the namespace holds %q", got)
	}
}

func (m machine) testSandbox() {
	testenv.Need(m.t, "bwrap")
	kubectl, err := filepath.EvalSymlinks(testenv.Need(m.t, "kubectl"))
	if err != nil {
		m.t.Fatal(err)
	}
	// The sandbox holds the system, kubectl and one kubeconfig, as in the manual.
	m.program("boxed", `exec bwrap --unshare-all --share-net --die-with-parent --clearenv --setenv HTTPS_PROXY "$HTTPS_PROXY" --setenv HTTP_PROXY "$HTTP_PROXY" \
		--ro-bind /usr /usr --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 \
		--ro-bind `+text.Word(kubectl)+` /kubectl --ro-bind "$KUBECONFIG" /kubeconfig /kubectl --kubeconfig /kubeconfig "$@"`)
	m.addPluginContext("brief", "cat", filepath.Join(m.Home, "credential"))
	firstEnds := time.Now().Add(4 * time.Second)
	m.Write(m.t, "credential", pluginReply(m.cluster.LimitedToken, firstEnds))

	outside, term := m.open(), m.open()
	outside.works(`rm -f go; (kcm exec brief --with prod --read-only --hide-secrets --for-sandbox -- sh -c 'cp $KUBECONFIG kept; boxed --context brief auth whoami; until [ -e go ]; do sleep 0.1; done'; echo over) >boxed.log 2>&1 &`)
	m.t.Cleanup(func() { m.Write(m.t, "go", "") })
	m.awaitFile("boxed.log", testcluster.LimitedUser)
	for _, secret := range []string{m.cluster.LimitedToken, "k8s-aws", "exec:", m.Home, m.cluster.URL} {
		if kept := m.Read(m.t, "kept"); strings.Contains(kept, secret) {
			m.t.Errorf("the sandbox sees %q:\n%s", secret, kept)
		}
	}
	const boxed = "KUBECONFIG=$HOME/kept boxed "
	m.Write(m.t, "credential", pluginReply(m.cluster.AdminToken, time.Now().Add(time.Hour)))
	time.Sleep(time.Until(firstEnds))
	testterm.Await(m.t, "the next credential", func() string {
		said, _ := term.run(boxed + "--context brief auth whoami")
		return said
	}, func(said string) bool { return strings.Contains(said, "system:masters") })

	term.works("kcm protect prod --access read-only; kcm unlock prod --global --yes")
	for _, context := range []string{"brief", "prod"} {
		term.works(boxed + "--context " + context + " get configmap greeting")
		term.fails(boxed+"--context "+context+" create configmap by-sandbox", "--read-only")
	}
	term.fails(boxed+"--context prod get secret password", "--hide-secrets")
	term.fails(boxed+"--context prod create token default", "--read-only")
	term.fails(boxed+"--context prod --server "+m.cluster.URL+" --insecure-skip-tls-verify create configmap by-sandbox", "Unauthorized")
	m.holds("by-sandbox", false)

	m.Write(m.t, "go", "")
	m.awaitFile("boxed.log", "over")
	term.fails(boxed+"--context prod get --raw /api", "has ended")

	// A shell with "kcm init" keeps that kubeconfig, and kcm knows it for a pin.
	term.works(`kcm exec prod --read-only --for-sandbox --yes -- bash -c 'eval "$(kcm init bash --pin)"; __kcm_hook; __kcm_hook; boxed --context prod get configmap greeting && kcm status && ! kcm ns kube-system'`,
		"prod (pinned)", "Access read-only", `"kcm ns" is not available here`)
	term.fails("kcm lock; kcm exec prod --for-sandbox -- boxed --context prod create configmap by-sandbox", "with --unlock")
	term.works("kcm exec prod --for-sandbox --unlock --yes -- boxed --context prod create configmap by-unlocked-sandbox")
	m.holds("by-unlocked-sandbox", true)

	// A kcm that is killed cannot clean up.
	outside.works(`kcm exec prod --read-only --for-sandbox -- sh -c 'cp $KUBECONFIG kept; boxed --context prod get --raw /api && kill -9 $PPID'; test $? = 137`)
	term.fails(boxed+"--context prod get --raw /api", "has ended")
}

// update is a script's line that makes the AWS CLI add the context "fresh".
const update = "aws eks update-kubeconfig --name test --alias fresh && "

func (m machine) testNewEntry() {
	testenv.Need(m.t, "aws")
	m.cluster.AcceptStandInSTS(m.t)
	term, before := m.open(), m.Read(m.t, m.Kubeconfig)
	const write = "kubectl --context fresh create configmap by-new-entry"
	term.fails("kcm exec prod --read-only --hide-secrets -- sh -c '"+update+write+"; kubectl --context fresh get secret password'",
		`--read-only, so "create configmaps" is refused`, "--hide-secrets")
	if after := m.Read(m.t, m.Kubeconfig); after != before {
		m.t.Errorf("a restricted command changed the kubeconfig to\n%s", after)
	}

	m.protect("read-only")
	term.fails("kcm exec prod -- sh -c '"+update+write+"'", "fresh is read-only", "unguarded", `"kcm rm"`)
	term.works("kcm rm fresh --yes; kcm use dev")
	term.works("sh -c '"+update+"true'; __kcm_hook", "unguarded", `"kcm rm"`)
	term.fails(write, "fresh is read-only")
	m.holds("by-new-entry", false)
}
