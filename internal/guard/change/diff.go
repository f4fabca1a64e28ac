package change

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"kcm/internal/text"
)

// Diff returns the lines in which two states of an object differ, each under the keys
// that lead to it. A line starts with "+ ", "- " or two spaces, and is safe to print.
func Diff(ref Ref, before, after Object) []string {
	before, after = Hide(ref, before, after)
	from, to := shown(ref, before, false), shown(ref, after, before == nil)
	// With this much context, the hunks have every line.
	unified, err := udiff.ToUnifiedDiff("", "", from, udiff.Lines(from, to), strings.Count(from, "\n"))
	if err != nil {
		return []string{"  cannot show the difference: " + err.Error()}
	}
	var all []udiff.Line
	for _, hunk := range unified.Hunks {
		all = append(all, hunk.Lines...)
	}
	var lines []string
	for i, wanted := range withParents(all) {
		if sign := map[udiff.OpKind]string{udiff.Insert: "+ ", udiff.Delete: "- ", udiff.Equal: "  "}[all[i].Kind]; wanted {
			lines = append(lines, sign+text.Safe(strings.TrimSuffix(all[i].Content, "\n")))
		}
	}
	return lines
}

// shown returns an object as YAML, without what its heading says and what nobody reads.
func shown(ref Ref, o Object, isNew bool) string {
	o = o.Content(ref).Without(
		[]string{"apiVersion"}, []string{"kind"}, []string{"metadata", "name"}, []string{"metadata", "namespace"},
		[]string{"metadata", "annotations", lastApplied},
	)
	if len(o.At("metadata")) == 0 {
		delete(o, "metadata")
	}
	// A scale of none has no number at all.
	if spec := o.At("spec"); ref.Subresource == "scale" && spec != nil && spec["replicas"] == nil {
		spec["replicas"] = 0
	}
	if tidy(o, isNew); len(o) == 0 {
		return ""
	}
	data, _ := yaml.Marshal(o) // it came from JSON
	return strings.ReplaceAll(string(data), firstKey+": ", "name: ")
}

// firstKey stands for "name" while YAML is written, whose keys are sorted, so that an item of a list starts with its name.
const firstKey = "$name$"

// defaults are what the server fills in, as JSON. They would bury the rest of a new object.
var defaults = map[string]string{
	"progressDeadlineSeconds": "600", "revisionHistoryLimit": "10", "terminationGracePeriodSeconds": "30",
	"strategy":  `{"rollingUpdate":{"maxSurge":"25%","maxUnavailable":"25%"},"type":"RollingUpdate"}`,
	"dnsPolicy": `"ClusterFirst"`, "restartPolicy": `"Always"`, "schedulerName": `"default-scheduler"`, "imagePullPolicy": `"IfNotPresent"`,
	"terminationMessagePath": `"/dev/termination-log"`, "terminationMessagePolicy": `"File"`, "resources": "{}", "securityContext": "{}",
	"protocol": `"TCP"`, "sessionAffinity": `"None"`, "internalTrafficPolicy": `"Cluster"`, "ipFamilyPolicy": `"SingleStack"`,
}

func tidy(o Object, dropDefaults bool) {
	for key, value := range o {
		if usual := defaults[key]; dropDefaults && usual != "" {
			if data, _ := json.Marshal(value); string(data) == usual {
				delete(o, key)
			}
		}
		tidy(o.At(key), dropDefaults)
		for _, item := range o.List(key) {
			if tidy(item, dropDefaults); item["name"] != nil {
				item[firstKey] = item["name"]
				delete(item, "name")
			}
		}
	}
}

// withParents marks the changed lines, the keys above them, and the first line of each item of a list that they are in.
func withParents(lines []udiff.Line) []bool {
	// depth counts a dash as indentation, so an item's first key is level with its others.
	depth := func(i int) int { return len(lines[i].Content) - len(strings.TrimLeft(lines[i].Content, "- ")) }
	startsItem := func(i int) bool { return strings.HasSuffix(lines[i].Content[:depth(i)], "- ") }
	wanted := make([]bool, len(lines))
	var parents []int
	for i, line := range lines {
		parents = append(slices.DeleteFunc(parents, func(p int) bool {
			return depth(p) > depth(i) || depth(p) == depth(i) && (startsItem(i) || !startsItem(p))
		}), i)
		for _, p := range parents {
			wanted[p] = wanted[p] || line.Kind != udiff.Equal
		}
	}
	return wanted
}
