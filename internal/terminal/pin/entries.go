package pin

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
)

// entries are the three lists of a kubeconfig as YAML, in a form that can be cut
// up with no parse. Before each entry is a comment that names it:
//
//	contexts:
//	# context "dev" "dev-cluster" "dev-user"
//	- context:
//	    namespace: "shop"
//	    cluster: dev-cluster
//	...
type entries []byte

// Detours lead contexts to a stand-in for their cluster, such as a proxy.
type Detours struct {
	// Key stands for all that Route's answers depend on, besides the kubeconfigs.
	Key string
	// Route, if set, returns what a pin holds in place of a context's cluster and
	// user, or nil for a context that goes direct. What it returns is never carried
	// to a real file.
	Route func(context string, cluster *api.Cluster, user *api.AuthInfo) (*api.Cluster, *api.AuthInfo)
}

// PathPlaceholder, as a whole argument of a detour's exec plugin, becomes the pin's path.
const PathPlaceholder = "KCM_PIN_PATH"

// detourPrefix starts the names of a detour's cluster and user. The context's name follows.
const detourPrefix = "kcm-gate:"

// render returns the entries of a config, which it changes.
func render(config *api.Config, detours Detours) (entries, error) {
	kubeconfig.RemoveMarks(config)
	if detours.Route != nil {
		applyDetours(config, detours)
	}
	var contexts, clusters, users []string
	namespaces := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		c := config.Contexts[name]
		contexts = append(contexts, label("context", name, c.Cluster, c.AuthInfo))
		namespaces[contexts[len(contexts)-1]], c.Namespace = c.Namespace, ""
	}
	for _, name := range slices.Sorted(maps.Keys(config.Clusters)) {
		clusters = append(clusters, label("cluster", name))
	}
	for _, name := range slices.Sorted(maps.Keys(config.AuthInfos)) {
		users = append(users, label("user", name))
	}
	// clientcmd writes each list in order of name, and starts each entry at the margin.
	written, err := kubeconfig.Write(&api.Config{Contexts: config.Contexts, Clusters: config.Clusters, AuthInfos: config.AuthInfos})
	if err != nil {
		return nil, err
	}
	lists := splitLists(written)
	var text []byte
	for _, list := range []struct {
		key    string
		labels []string
	}{{"contexts", contexts}, {"clusters", clusters}, {"users", users}} {
		items := lists[list.key]
		if len(items) != len(list.labels) {
			return nil, fmt.Errorf("clientcmd wrote %d %s of %d", len(items), list.key, len(list.labels))
		}
		for i, line := range list.labels {
			items[i] = append([]byte(line+"\n"), items[i]...)
			if namespace := namespaces[line]; namespace != "" {
				items[i] = withNamespace(items[i], namespace)
			}
		}
		text = appendList(text, list.key, items)
	}
	return text, nil
}

// applyDetours also removes the real clusters and users that only detoured contexts need.
func applyDetours(config *api.Config, detours Detours) {
	clusters, users := maps.Clone(config.Clusters), maps.Clone(config.AuthInfos)
	for name, c := range config.Contexts {
		if cluster, user := detours.Route(name, clusters[c.Cluster], users[c.AuthInfo]); cluster != nil {
			delete(config.Clusters, c.Cluster)
			delete(config.AuthInfos, c.AuthInfo)
			c.Cluster, c.AuthInfo = detourPrefix+name, detourPrefix+name
			clusters[c.Cluster], users[c.AuthInfo] = cluster, user
		}
	}
	for _, c := range config.Contexts {
		if cluster := clusters[c.Cluster]; cluster != nil {
			config.Clusters[c.Cluster] = cluster
		}
		if user := users[c.AuthInfo]; user != nil {
			config.AuthInfos[c.AuthInfo] = user
		}
	}
}

// splitLists returns the text of each item of each top-level list.
func splitLists(yaml []byte) map[string][][]byte {
	lists, key := map[string][][]byte{}, ""
	for line := range bytes.Lines(yaml) {
		switch items := lists[key]; {
		case line[0] == '-':
			lists[key] = append(items, slices.Clone(line))
		case line[0] >= 'a' && line[0] <= 'z':
			key, _, _ = strings.Cut(string(line), ":")
		case len(items) > 0:
			items[len(items)-1] = append(items[len(items)-1], line...)
		}
	}
	return lists
}

func appendList(text []byte, key string, items [][]byte) []byte {
	if len(items) == 0 {
		return append(text, key+": []\n"...)
	}
	return append(append(text, key+":\n"...), bytes.Join(items, nil)...)
}

// label returns the comment before an entry. Go's quoting is a subset of YAML's.
func label(kind string, names ...string) string {
	line := "# " + kind
	for _, name := range names {
		line += " " + strconv.QuoteToASCII(name)
	}
	return line
}

// find returns where an entry's text is, with its comment. Without one, both are 0.
func (e entries) find(kind, name string) (start, end int) {
	start = bytes.Index(e, []byte("\n"+label(kind, name))) + 1
	if start == 0 {
		return 0, 0
	}
	end = start
	for line := range bytes.Lines(e[start:]) {
		if end > start && (line[0] == '#' || line[0] >= 'a' && line[0] <= 'z') {
			break
		}
		end += len(line)
	}
	return start, end
}

// only returns the entries that some contexts need.
func (e entries) only(contexts []string) entries {
	items := map[string][][]byte{}
	take := func(kind, name string) []byte {
		start, end := e.find(kind, name)
		item := e[start:end]
		if start > 0 && !slices.ContainsFunc(items[kind], func(other []byte) bool { return bytes.Equal(other, item) }) {
			items[kind] = append(items[kind], item)
		}
		return item
	}
	for _, name := range contexts {
		var cluster, user string
		if _, err := fmt.Sscanf(string(take("context", name)), "# context %q %q %q", &name, &cluster, &user); err == nil {
			take("cluster", cluster)
			take("user", user)
		}
	}
	var text []byte
	for _, kind := range []string{"context", "cluster", "user"} {
		text = appendList(text, kind+"s", items[kind])
	}
	return text
}

// withNamespaces returns the text in pieces, with other namespaces in some contexts.
func (e entries) withNamespaces(namespaces map[string]string) [][]byte {
	type edit struct {
		start, end int
		namespace  string
	}
	var edits []edit
	for context, namespace := range namespaces {
		if start, end := e.find("context", context); start > 0 {
			edits = append(edits, edit{start, end, namespace})
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var pieces [][]byte
	done := 0
	for _, each := range edits {
		pieces = append(pieces, e[done:each.start], withNamespace(e[each.start:each.end], each.namespace))
		done = each.end
	}
	return append(pieces, e[done:])
}

// withNamespace sets or removes the third line of a context's text.
func withNamespace(context []byte, namespace string) []byte {
	const key = "    namespace: "
	lines := bytes.SplitAfterN(context, []byte("\n"), 4)
	if bytes.HasPrefix(lines[2], []byte(key)) {
		lines = slices.Delete(lines, 2, 3)
	}
	if namespace != "" {
		lines = slices.Insert(lines, 2, []byte(key+strconv.QuoteToASCII(namespace)+"\n"))
	}
	return bytes.Join(lines, nil)
}

// forPin fills in [PathPlaceholder].
func (e entries) forPin(path string) entries {
	placeholder := []byte("- " + PathPlaceholder + "\n")
	if !bytes.Contains(e, placeholder) {
		return e
	}
	return bytes.ReplaceAll(e, placeholder, []byte("- "+strconv.QuoteToASCII(path)+"\n"))
}
