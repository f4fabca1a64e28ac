//go:build unix

package promises

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// A walk runs random commands on one kubeconfig. Every protected cluster, and no
// other, has "prod" in its address, so the test judges without kcm's help.
type walk struct {
	*testing.T
	*rand.Rand
	env   *testenv.Env
	cloud map[string]standin.Cluster
	log   []string
}

func newWalk(t *testing.T, seed uint64) *walk {
	w := &walk{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), env: testenv.New(t), cloud: map[string]standin.Cluster{}}
	w.env.Write(t, ".config/kcm/config.yaml", "protected: {names: ['prod*'], tags: {env: prod}}\n"+
		"sources: {work: {provider: eks, regions: ["+standin.DefaultRegion+"], prune: true, nameTemplate: '{cluster}'}}\n")
	for _, name := range []string{"lab", "prod-lab"} {
		w.env.Write(t, name+".yaml", kubeconfigtest.Single(name, "https://"+name+".invalid", "t"))
	}
	w.env.Write(t, w.env.Kubeconfig, "")
	w.toggle("live")
	return w
}

// toggle creates or deletes a cluster in the cloud.
func (w *walk) toggle(name string) {
	w.log = append(w.log, "(toggle "+name+")")
	if c, exists := w.cloud[name]; exists {
		w.env.AWS.RemoveCluster(c)
		delete(w.cloud, name)
		return
	}
	stage := map[string]string{"live": "prod", "test": "dev"}[name]
	w.cloud[name] = w.env.AWS.AddCluster(standin.Cluster{
		Name: name, Endpoint: "https://" + stage + ".invalid", Tags: map[string]string{"env": stage},
	})
}

func (w *walk) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *walk) config() *api.Config {
	return kubeconfigtest.Load(w, []byte(w.env.Read(w, w.env.Kubeconfig)))
}

// next returns the arguments of a command that makes sense for config.
func (w *walk) next(config *api.Config) string {
	name := w.pick(append(slices.Sorted(maps.Keys(config.Contexts)), "missing")...)
	consent := w.pick("", " --yes")
	switch w.IntN(8) {
	case 0:
		w.toggle(w.pick("live", "test"))
		return w.pick("sync", "sync --background", "sync eks --prune --region "+standin.DefaultRegion)
	case 1:
		return w.pick("sync --background", "sync file prod-lab.yaml", "sync eks --name live --use"+consent, "doctor --fix")
	case 2:
		return "import " + w.pick("lab.yaml", "prod-lab.yaml") + w.pick("", " --use") + consent
	case 3:
		return fmt.Sprintf("rename %s %s-%d", name, name, w.IntN(2))
	case 4:
		return "rm " + w.pick(name, name, "*")
	case 5:
		return w.pick("undo", "undo", "undo --keep-new", fmt.Sprint("undo --to-revision ", 1+w.IntN(6)))
	}
	return "use " + w.pick(name, name, "-") + consent
}

// destination returns the address that kubectl would use, or "".
func destination(config *api.Config) string {
	if c := config.Contexts[config.CurrentContext]; c != nil && config.Clusters[c.Cluster] != nil {
		return config.Clusters[c.Cluster].Server
	}
	return ""
}

// step runs one command, and returns what became of the current context.
func (w *walk) step() string {
	before := w.config()
	line := w.next(before)
	r := w.env.Run("kcm", strings.Fields(line)...)
	after := w.config()
	w.log = append(w.log, fmt.Sprintf("kcm %s: exit %d, at %q", line, r.Code, after.CurrentContext))
	fail := func(fault string) { w.Fatalf("%s:\n%s\n%v", fault, strings.Join(w.log, "\n"), r) }

	isSwitch := strings.HasPrefix(line, "use ") || strings.Contains(line, "--use")
	isProtected := strings.Contains(destination(after), "prod")
	said := regexp.MustCompile(`current|switched`).MatchString(r.Stdout + r.Stderr)
	switch {
	case r.Code == 2 || r.Code < 0:
		fail("the command did not run")
	case destination(after) == destination(before):
		return "stayed"
	case isProtected && (!isSwitch || !strings.Contains(line, "--yes")):
		fail("a protected context became current without consent")
	case !said:
		fail("the current context moved, and nothing said so")
	case isProtected:
		return "confirmed"
	case isSwitch:
		return "switched"
	}
	return "moved"
}

func TestOnlyAConfirmedSwitchMakesAProtectedContextCurrent(t *testing.T) {
	testenv.Long(t, "runs hundreds of commands")
	testenv.Kcm(t)
	const seeds, steps = 8, 40
	seen := map[string]int{}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWalk(t, seed)
			for range steps {
				seen[w.step()]++
			}
		})
	}
	if seen["confirmed"] == 0 || seen["switched"] == 0 || seen["moved"] == 0 {
		t.Errorf("the walks missed a kind of move: %v", seen)
	}
	t.Log(seen)
}
