//go:build unix

package guard

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"kcm/internal/guard/change"
	"kcm/internal/guard/journal"
)

func (m machine) addWidgets() {
	m.Write(m.t, "widgets.yaml", `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
`)
	m.mustAdmin("apply", "-f", "widgets.yaml")
	m.mustAdmin("wait", "--for=condition=Established", "-f", "widgets.yaml")
}

func (m machine) unlocked() terminal {
	term := m.open()
	term.works("kcm use prod --yes && kcm unlock --yes --reason INC-42")
	return term
}

func (term terminal) journal() (commands []journal.Command) {
	term.t.Helper()
	if err := json.Unmarshal([]byte(term.works("kcm log -o json")), &commands); err != nil {
		term.t.Fatal(err)
	}
	return commands
}

func (m machine) testLog() {
	m.protect("read-only")
	term := m.open()
	term.works("kcm use prod --yes; kubectl get configmaps; kcm log", "nothing is in the journal")
	term.fails("kubectl create configmap logged")
	term.works("kcm unlock --yes --reason 'INC-42, the outage'; kubectl create configmap logged --from-literal a=b")
	term.works("kcm log prod --since 1h", "refused: create configmap", "create configmap default/logged INC-42, the outage")
	term.works("kcm log dev", "nothing is in the journal")
	all := term.journal()
	if len(all) != 2 || all[0].Refused != 1 || all[1].Changed != 1 || all[1].Program != "kubectl" || all[1].Context != "prod" {
		m.t.Fatalf("got %+v", all)
	}
	term.works("kcm log --show "+all[1].ID, "create configmap default/logged (unlocked) + data: + a: b")
	term.fails("kcm log --show nothing", `"kcm log" lists`)

	m.Write(m.t, ".config/kcm/config.yaml", m.Read(m.t, ".config/kcm/config.yaml")+"journal: {noObjects: true}\n")
	term.works("kubectl label configmap logged kept=no")
	term.fails("kcm revert --yes", "whose object was not recorded")

	term.fails("kcm exec prod --read-only -- kcm log --purge")
	term.works("kcm log --purge", "deleted 3 commands")
	if left := term.journal(); len(left) > 0 {
		m.t.Errorf("the journal still has %+v", left)
	}
}

func (m machine) testRevert() {
	m.mustAdmin("create", "deployment", "api", "--image", "api:1")
	const image = ".spec.template.spec.containers[0].image"
	term := m.unlocked()
	term.fails("kcm revert", "no change")
	term.works("kubectl set image deployment/api api=api:2")
	m.mustAdmin("set", "env", "deployment/api", "THEIRS=1")
	term.works("kcm revert --dry-run", "- image: api:2", "+ image: api:1", "nothing changed")
	term.fails("kcm revert", "needs a yes")
	m.want("deployment api", image, "api:2")
	term.works("kcm lock")
	m.protect("read-only")
	term.fails("kcm revert --yes", "kcm unlock prod")
	term.works("kcm unlock --yes && kcm revert --yes")
	m.want("deployment api", image, "api:1")
	m.want("deployment api", ".spec.template.spec.containers[0].env[0].name", "THEIRS")

	term.works("kubectl set image deployment/api api=api:3")
	m.mustAdmin("set", "image", "deployment/api", "api=api:4")
	term.fails("kcm revert --yes", "nothing was changed", "containers.api.image")
	m.want("deployment api", image, "api:4")

	term.works("kubectl create namespace mine")
	m.cluster.AddConfigMap(m.t, "mine", "theirs", nil)
	term.fails("kcm revert --yes", "now holds configmap mine/theirs")
	term.works("kubectl delete namespace mine")
	if said := term.works("kcm revert --yes", "cannot bring back the objects that went with namespace mine"); strings.Index(said, "cannot") > strings.Index(said, "reverted") {
		m.t.Errorf("it does not say so first:\n%s", said)
	}
	m.want("namespace mine", ".status.phase", "Active")
}

// manifest returns an object of one of the kinds that sequences work on, with content that depends on n.
func manifest(kind string, n int) string {
	head := fmt.Sprintf("kind: %s\nmetadata: {name: it, labels: {l%d: x}}\n", kind, n%3)
	switch kind {
	case "ConfigMap":
		return head + fmt.Sprintf("apiVersion: v1\ndata: {k%d: '%d', always: '%d'}", n%4, n, n%2)
	case "Service":
		return head + fmt.Sprintf("apiVersion: v1\nspec: {ports: [{port: %d}], selector: {s%d: x}}", 80+n%3, n%2)
	case "Widget":
		return head + fmt.Sprintf("apiVersion: example.com/v1\nspec: {replicas: %d, big: 9007199254740993, list: [%d, 1], deep: {k%d: {}}}", n%5, n, n%3)
	}
	return head + fmt.Sprintf(`apiVersion: apps/v1
spec:
  replicas: %d
  selector: {matchLabels: {app: it}}
  template: {metadata: {labels: {app: it}}, spec: {containers: [{name: c, image: "c:%d", env: [{name: E%d, value: v}]}]}}`, n%3, n, n%2)
}

// state returns what people have put in the objects that sequences work on.
func (m machine) state(namespace string) map[string]change.Object {
	all := map[string]change.Object{}
	list := m.mustAdmin("-n", namespace, "get", "configmaps,services,deployments,widgets", "--field-selector", "metadata.name=it", "-o", "json")
	for _, o := range change.Decode([]byte(list)).List("items") {
		all[o.Text("kind")] = o.Content(change.Ref{})
	}
	return all
}

func (m machine) testSequences() {
	m.addWidgets()
	term := m.unlocked()
	for seed := range uint64(4) {
		random, namespace := rand.New(rand.NewPCG(seed, 22)), fmt.Sprint("sequence-", seed)
		m.cluster.AddNamespace(m.t, namespace)
		var (
			lines, ids []string
			states     = []map[string]change.Object{m.state(namespace)}
		)
		for len(ids) < 14 {
			kind, n := []string{"ConfigMap", "Service", "Deployment", "Widget"}[(int(seed)+random.IntN(2))%4], random.IntN(100)
			m.Write(m.t, "it.yaml", manifest(kind, n))
			choices := []string{"create -f it.yaml", "apply -f it.yaml", "apply --server-side --force-conflicts -f it.yaml"}
			if states[len(ids)][kind] != nil {
				choices = append(choices[1:], "replace -f it.yaml", "delete -f it.yaml",
					fmt.Sprintf(`patch -f it.yaml --type merge -p '{"metadata":{"annotations":{"a%d":"%d"}}}'`, n%2, n))
				if kind == "Deployment" || kind == "Widget" {
					choices = append(choices, fmt.Sprint("scale -f it.yaml --replicas ", n%4))
				}
			}
			line, recorded := "kubectl -n "+namespace+" "+choices[random.IntN(len(choices))], len(term.journal())
			term.run(line) // the server may refuse it
			if all := term.journal(); len(all) > recorded && all[len(all)-1].Changed > 0 {
				lines, ids, states = append(lines, kind+": "+line), append(ids, all[len(all)-1].ID), append(states, m.state(namespace))
			}
		}
		// In every other sequence, someone else labels what is left.
		foreign := seed%2 == 1
		if foreign {
			for kind := range states[len(ids)] {
				m.mustAdmin("-n", namespace, "label", kind, "it", "theirs=yes")
			}
		}
		for i, id := range slices.Backward(ids) {
			before := m.state(namespace)
			said, code := term.run("kcm revert --yes " + id)
			got := m.state(namespace)
			if foreign && code != 0 && strings.Contains(said, "labels.theirs") && reflect.DeepEqual(got, before) {
				break
			}
			for kind, o := range before {
				if o.Text("metadata", "labels", "theirs") == "" {
					continue
				} else if got[kind].Text("metadata", "labels", "theirs") == "" {
					m.t.Fatalf("seed %d: the revert of %s has lost their label", seed, lines[i])
				}
				got[kind] = got[kind].Without([]string{"metadata", "labels", "theirs"})
			}
			if code != 0 || !reflect.DeepEqual(got, states[i]) {
				m.t.Fatalf("seed %d: the revert of the last of\n%s\nsays %s\nand leaves %v\nfor      %v", seed, strings.Join(lines[:i+1], "\n"), said, got, states[i])
			}
		}
	}
}
