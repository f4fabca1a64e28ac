//go:build unix

package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"kcm/internal/guard/approval"
	"kcm/internal/testing/clients"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

func (m machine) writeMaps(file string, names ...string) {
	var all []string
	for _, name := range names {
		all = append(all, "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}\n")
	}
	m.Write(m.t, file, strings.Join(all, "---\n"))
}

func (m machine) testAnswers() {
	m.cluster.AddNamespace(m.t, "shop")
	m.mustAdmin("-n", "shop", "create", "deployment", "web", "--image", "web:1", "--replicas", "6")
	p := m.sitDown()
	const scale = "kubectl -n shop scale deployment web --replicas 0"
	for _, no := range []string{"n", "", "yy"} {
		p.start(scale).answers(no).ends(1, "the answer")
		m.want("-n shop deployment web", ".spec.replicas", "6")
	}
	p.start(scale).isAsked("kcm: kubectl wants to patch deployment shop/web on prod\n  spec:\n-   replicas: 6\n+   replicas: 0\nkcm: allow?").answers("y").ends(0, "scaled")
	m.want("-n shop deployment web", ".spec.replicas", "0")
	p.start("kcm revert").isAsked("-   replicas: 0\n+   replicas: 6").answers("y").ends(0, "reverted deployment shop/web")
	m.want("-n shop deployment web", ".spec.replicas", "6")

	// A yes is for one request, "all" for one command.
	m.writeMaps("three.yaml", "one", "two", "three")
	p.start("kubectl create -f three.yaml").isAsked("default/one").answers("y").isAsked("default/two").answers("n").answers("y").ends(1)
	m.holds("one", true)
	m.holds("two", false)
	m.writeMaps("two.yaml", "four", "five")
	p.start("kubectl create -f two.yaml; kubectl create configmap six").answers("a").isAsked("default/six").answers("n").ends(1)
	m.holds("five", true)
	m.holds("six", false)

	// What is typed before the question is no answer to it.
	p.start("until test -e typed; do sleep 0.1; done; kubectl create configmap typed-ahead").Type("y", "Enter")
	p.sees("\ny")
	m.Write(m.t, "typed", "")
	p.answers("n").ends(1)
	m.holds("typed-ahead", false)

	for _, key := range []string{"C-c", "C-z"} {
		p.start("kubectl create configmap interrupted").isAsked().Type(key)
		// Until the shell has the terminal back, what is typed belongs to the question.
		testterm.Await(m.t, "the prompt", p.Screen, func(seen string) bool { return strings.HasSuffix(seen, "$") })
		p.start("kill -9 %1 2>/dev/null; kubectl create configmap after-" + strings.ToLower(key)).isAsked("after-").answers("y").ends(0)
		m.holds("interrupted", false)
	}

	// A yes is for the difference that was shown.
	p.start(scale).isAsked("replicas: 6")
	m.mustAdmin("-n", "shop", "scale", "deployment", "web", "--replicas", "7")
	p.answers("y").isAsked("changed while you were asked", "replicas: 7").answers("n").ends(1)
	m.want("-n shop deployment web", ".spec.replicas", "7")

	// A person can type the short name that the question shows.
	m.Must(m.t, "kcm", "rename", "prod", "shop.us-east-1.111122223333")
	p.start("kcm exec shop -- kubectl create configmap short").isAsked("on shop\n").answers("y").ends(0)
	p.start("kcm exec shop -- true </dev/null").ends(1, "no context")
	m.Must(m.t, "kcm", "rename", "shop.us-east-1.111122223333", "prod")

	// The restriction does the same for any context.
	m.Must(m.t, "sh", "-c", ": >.config/kcm/config.yaml")
	p.start("kcm exec prod --approve -- kubectl create configmap restricted").isAsked("default/restricted").answers("y").ends(0)
	m.holds("restricted", true)
	p.start("kcm exec prod --approve -- kcm approve").ends(1, "kcm approve")
}

func (m machine) testPreviews() {
	m.cluster.AddNamespace(m.t, "full")
	for _, name := range []string{"a", "b", "c"} {
		m.cluster.AddConfigMap(m.t, "full", name, map[string]string{"text": "plain"})
	}
	m.cluster.AddSecret(m.t, "full", "login", map[string]string{"password": secretValue})
	m.addWidgets()
	m.Write(m.t, "widget.yaml", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: full}}")
	m.mustAdmin("create", "-f", "widget.yaml")
	m.Write(m.t, "secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: full}, stringData: {password: "+secretValue+"2}}")
	m.Write(m.t, "value", secretValue)
	p := m.sitDown()
	for line, shown := range map[string]string{
		"delete namespace full":                                              "this deletes 5 objects: 3 configmaps, 1 secret, 1 widget",
		"delete crd widgets.example.com":                                     "this deletes 1 object: 1 widget",
		"delete --raw /api/v1/namespaces/full/configmaps":                    "delete all configmaps in full on prod\n! this deletes 3 objects",
		"apply -f secret.yaml":                                               "+   password: (hidden, new)",
		`create secret generic made --from-literal=key=$(cat value)`:         "+   key: (hidden)",
		`-n full patch configmap a -p '{"data":{"text":"\u001b[2Jgone"}}'`:   `\e[2Jgone`,
		"create token default":                                               "serviceaccount default/default (token)",
		"-n full create deployment api --image api:1":                        "image: api:1",
		"-n full label configmap b --overwrite tier=gold --field-manager=me": "+     tier: gold",
	} {
		if screen := p.start("kubectl " + line).isAsked(shown).Screen(); strings.Contains(screen, "managedFields") || strings.Contains(screen, "resourceVersion") {
			m.t.Errorf("the question has noise:\n%s", screen)
		}
		p.answers("n").ends(1)
	}
	m.Write(m.t, "long", strings.Repeat("line\n", 25)+"the end\n")
	p.start("kubectl create configmap long --from-file long").isAsked("more lines; ? shows them").answers("?").isAsked("the end").answers("n").ends(1)
	for _, line := range []string{"apply -f secret.yaml", "create secret generic made --from-literal=key=$(cat value)", "-n full delete secret login"} {
		p.start("kubectl " + line).answers("y").ends(0)
	}
	p.start(`for id in $(kcm log | tail -3 | cut -d' ' -f1); do kcm log --show $id; done`).ends(0, "(hidden")
	p.start("kcm revert").ends(1, "cannot bring back the values of secret full/login")

	// Nobody is asked about what cannot work.
	p.start("kubectl -n full create configmap a").ends(1, "already exists")
	m.mustAdmin("delete", "-f", "widget.yaml")
}

func (m machine) testEachClientAsks() {
	for _, client := range clients.Names {
		m.t.Run(client, func(t *testing.T) {
			m := machine{m.Env, m.cluster, t}
			clients.Install(t, m.Env, client)
			p, create := m.sitDown(), func(name string) string { return fmt.Sprintf("with-%s create %[1]s-%s >said 2>&1", client, name) }
			p.start(create("no")).isAsked(client + "-no").answers("n").ends(1)
			m.holds(client+"-no", false)
			m.awaitFile("said", "was no")

			// helm catches Ctrl-C and still waits for its request, which Enter then declines.
			p.start(create("left")).isAsked().Type("C-c", "Enter")
			testterm.Await(t, "the prompt", p.Screen, func(seen string) bool { return strings.HasSuffix(seen, "$") })
			p.start(create("all")).isAsked(client + "-all").answers("a").ends(0)
			m.holds(client+"-all", true)
			m.holds(client+"-left", false)

			for p.start(create("yes")); !strings.Contains(p.Screen(), "ended "); {
				if strings.HasSuffix(p.Screen(), question) {
					p.answers("y")
				}
			}
			m.holds(client+"-yes", true)
		})
	}
}

func (m machine) testDesk() {
	agent := m.open()
	agent.works("kcm use prod --yes")
	agent.fails("kubectl create configmap unasked", "nobody to ask", `"kcm approve"`)
	agent.fails("kcm approve", "no terminal")

	desk := m.atDesk()
	start := func(name string) {
		agent.works(fmt.Sprintf("(kubectl create configmap %s; echo over) >%[1]s 2>&1 &", name))
	}
	start("first")
	desk.isAsked("kubectl wants to create configmap default/first on prod", "with no terminal, started by bash")
	start("second")
	start("third")
	testterm.Await(m.t, "three questions", func() string { return fmt.Sprint(m.questions()) }, func(n string) bool { return n == "3" })
	desk.answers("a").isAsked("1 more waiting").answers("n").answers("n")
	m.awaitFile("first", "created")
	for _, name := range []string{"second", "third"} {
		m.awaitFile(name, "was no")
		m.holds(name, false)
	}

	// A question is answered once, at whichever desk comes first.
	other := m.atDesk()
	start("twice")
	other.isAsked("default/twice")
	desk.isAsked("default/twice").answers("n")
	other.sees("has gone").Type("y", "Enter")
	m.awaitFile("twice", "was no")
	other.Type("C-c")

	agent.works("kubectl create configmap left >left 2>&1 &")
	desk.isAsked("default/left")
	agent.works("kill -9 $!")
	desk.sees("has gone").Type("y", "Enter")

	// A job in the background of a terminal must not take its keys.
	m.sitDown().start("{ kubectl create configmap in-background & wait; }")
	desk.isAsked("default/in-background", "on ").answers("y")

	start("closed")
	desk.isAsked("default/closed").Type("C-c")
	m.awaitFile("closed", "nobody to ask")
	m.holds("in-background", true)
	for _, name := range []string{"unasked", "twice", "left", "closed"} {
		m.holds(name, false)
	}
}

func (m machine) questions() int {
	open, _ := filepath.Glob(filepath.Join(m.Getenv("XDG_STATE_HOME"), "kcm/questions/*.question"))
	return len(open)
}

// A k9sDeleter has k9s open on a ConfigMap, and "kcm approve" beside it.
type k9sDeleter struct{ user, desk *person }

func (m machine) k9sDeleter() k9sDeleter {
	testenv.Need(m.t, "k9s")
	m.cluster.AddNamespace(m.t, "viewed")
	m.cluster.AddConfigMap(m.t, "viewed", "a-in-k9s", nil)
	m.Write(m.t, ".config/k9s/config.yaml", "k9s: {skipLatestRevCheck: true}\n")
	k := k9sDeleter{m.sitDown(), m.atDesk()}
	k.user.Type("k9s --logoless --splashless --namespace viewed --command configmaps", "Enter")
	return k
}

func (k k9sDeleter) delete() *person {
	k.user.sees("a-in-k9s").Type("C-d")
	k.user.sees("Propagation").Type("Tab", "Enter")
	return k.desk.isAsked("k9s wants to delete configmap viewed/a-in-k9s on prod")
}

func (m machine) testK9sAsks() {
	k9s := m.k9sDeleter()
	k9s.delete().answers("n")
	k9s.user.sees("was no")
	m.want("-n viewed configmap a-in-k9s", ".metadata.name", "a-in-k9s")
	k9s.delete().answers("y")
	m.mustAdmin("-n", "viewed", "wait", "--for=delete", "configmap/a-in-k9s")
}

func (m machine) writeChart() {
	testenv.Need(m.t, "helm")
	m.Write(m.t, "shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	m.Write(m.t, "shop/templates/all.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-same"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {size: "{{ .Values.size }}"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: "{{ .Release.Name }}"}, stringData: {password: `+secretValue+`}}
`)
}

func (m machine) testHelmAsks() {
	m.writeChart()
	p := m.sitDown()
	p.start("helm install store ./shop --set size=1").isAsked("helm wants to install helm release default/store on prod\n+ configmap store\n+ configmap store-same\n+ secret store\n").answers("a").ends(0)
	p.start("helm upgrade store ./shop --set size=2").isAsked("upgrade helm release default/store on prod\n~ configmap store\n  data:\n-   size: \"1\"\n+   size: \"2\"\nkcm: allow?").answers("n").ends(1)
	// A no halfway leaves the release failed, and not pending.
	p.start("helm upgrade store ./shop --set size=2").answers("y").answers("n").answers("n").answers("n").ends(1)
	m.want("configmap store", ".data.size", "1")
	p.start("helm upgrade store ./shop --set size=2").answers("a").ends(0)
	m.want("configmap store", ".data.size", "2")
	p.start("kcm log; kcm revert").ends(1, "helm release default/store", `"helm rollback store 2 -n default"`)
	p.start("helm uninstall store").isAsked("uninstall helm release default/store", "- secret store").answers("a").ends(0)
	m.holds("store", false)
}

func (m machine) testRunOut() {
	m.writeChart()
	// helm waits for this hook until the test lets it end.
	m.Write(m.t, "shop/templates/hook.yaml", `{apiVersion: v1, kind: Pod, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}, spec: {containers: [{name: c, image: c}]}}`)
	defer os.Remove(filepath.Join(m.Home, "shop/templates/hook.yaml"))
	m.protect("read-only")
	p := m.sitDown()
	p.start("kcm unlock --yes --for 6s && { (sleep 7; kubectl create configmap late >late 2>&1) & helm install slow ./shop; }")
	m.awaitFile("late", "prod is read-only")
	m.holds("slow", false)
	m.mustAdmin("patch", "pod", "hook", "--subresource", "status", "-p", `{"status":{"phase":"Succeeded"}}`)
	p.isAsked("has begun its work").answers("a").ends(0, "deployed")
	m.holds("slow", true)
}

func (m machine) testInterrupted() {
	p := m.sitDown()
	p.start("kubectl create configmap killed").isAsked()
	_, pid := m.gate()
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		m.t.Fatal(err)
	}
	p.ends(1)
	p.start("kubectl create configmap after-kill").isAsked("after-kill").answers("y").ends(0)
	m.holds("killed", false)

	// Bytes at its end make a program another build, whose gate takes over.
	install := func(ending string) {
		m.Must(m.t, "sh", "-c", `cp "$0" "$1.new" && printf "$2" >>"$1.new" && mv "$1.new" "$1"`, testenv.Kcm(m.t), filepath.Join(m.Bin, "kcm"), ending)
	}
	install("")
	defer os.Remove(filepath.Join(m.Bin, "kcm"))
	p, other := m.sitDown(), m.sitDown()
	p.start("kubectl create configmap upgraded").isAsked()
	_, before := m.gate()
	install("2")
	other.start("kubectl create configmap by-new-gate").answers("y").ends(0)
	if _, after := m.gate(); after == before {
		m.t.Error("the old program is still the gate")
	}
	m.holds("upgraded", false)
	p.answers("y").ends(0)
	m.holds("upgraded", true)
	p.start("kcm log").ends(0, "default/after-kill", "default/upgraded", "default/by-new-gate")
}

// A limit on the size of the gate's files makes its writes fail part way, as a full disk does.
func (m machine) testFullDisk() {
	prlimit := testenv.Need(m.t, "prlimit")
	p := m.sitDown()
	p.start("kubectl create configmap with-room").answers("y").ends(0)
	_, pid := m.gate()
	limit := func(size string) { m.Must(m.t, prlimit, "--pid", fmt.Sprint(pid), "--fsize="+size+":") }
	for _, size := range []string{"0", "100", "400"} {
		limit(size)
		p.start("kubectl create configmap declined").answers("n").ends(1)
		p.start("kubectl create configmap full-"+size).answers("y").ends(0, "not in the journal")
		m.holds("full-"+size, true)
	}
	limit("0")
	m.atDesk()
	p.start("{ kubectl create configmap declined & wait $!; }").ends(1, "cannot pass on the question")
	m.holds("declined", false)
	limit("unlimited")
	p.start("kubectl create configmap room-again").answers("y").ends(0)
	p.start("kcm log").ends(0, "default/with-room", "default/room-again")
	p.start("kcm revert").answers("y").ends(0)
	m.holds("room-again", false)
}

// Its two minutes pass beside the other tests.
func TestSilenceIsANo(t *testing.T) {
	testenv.Long(t, "waits for two minutes")
	testenv.Kcm(t)
	t.Parallel()
	env := testenv.New(t)
	m := machine{env, testcluster.Start(t, env, testcluster.Options{}), t}
	m.reset()
	m.protect("approve")
	people := map[string]*person{}
	for _, client := range clients.Names {
		clients.Install(t, env, client)
		people[client] = m.sitDown().start(fmt.Sprintf("with-%s create by-%[1]s >%[1]s.said 2>&1", client)).isAsked()
	}
	k9s := m.k9sDeleter()
	k9s.delete()
	time.Sleep(approval.Patience)
	for client, p := range people {
		p.ends(1)
		m.awaitFile(client+".said", "nobody answered")
		m.holds("by-"+client, false)
	}
	k9s.desk.sees("has gone")
	m.want("-n viewed configmap a-in-k9s", ".metadata.name", "a-in-k9s")
}
