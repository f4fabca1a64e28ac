package keeper

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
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

// pathPlaceholder, as a whole argument of the gate's plugin, becomes the pin's path.
const pathPlaceholder = "KCM_PIN_PATH"

// render returns the entries of a config, which it changes.
func render(config *api.Config) (entries, error) {
	kubeconfig.RemoveMarks(config)
	takeEndID(config) // a pin may have been copied over the real file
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

// splitLists returns the text of each item of each top-level list.
func splitLists(text []byte) map[string][][]byte {
	lists, key := map[string][][]byte{}, ""
	for line := range bytes.Lines(text) {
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

// only returns the entries that a scope lists, and those that its contexts need.
func (e entries) only(scope pin.Scope) entries {
	items := map[string][][]byte{}
	take := func(kind, name string) []byte {
		start, end := e.find(kind, name)
		item := e[start:end]
		if start > 0 && !slices.ContainsFunc(items[kind], func(other []byte) bool { return bytes.Equal(other, item) }) {
			items[kind] = append(items[kind], item)
		}
		return item
	}
	for _, name := range scope.Contexts {
		var cluster, user string
		if _, err := fmt.Sscanf(string(take("context", name)), "# context %q %q %q", &name, &cluster, &user); err == nil {
			take("cluster", cluster)
			take("user", user)
		}
	}
	for _, name := range scope.Clusters {
		take("cluster", name)
	}
	for _, name := range scope.Users {
		take("user", name)
	}
	var text []byte
	for _, kind := range []string{"context", "cluster", "user"} {
		slices.SortFunc(items[kind], bytes.Compare)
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

const namespaceKey = "    namespace: "

// withNamespace sets or removes the third line of a context's text.
func withNamespace(context []byte, namespace string) []byte {
	lines := bytes.SplitAfterN(context, []byte("\n"), 4)
	if bytes.HasPrefix(lines[2], []byte(namespaceKey)) {
		lines = slices.Delete(lines, 2, 3)
	}
	if namespace != "" {
		lines = slices.Insert(lines, 2, []byte(namespaceKey+strconv.QuoteToASCII(namespace)+"\n"))
	}
	return bytes.Join(lines, nil)
}

// forPin fills in [pathPlaceholder], spelt as kubectl will write it back.
func (e entries) forPin(path string) entries {
	placeholder := []byte("- " + pathPlaceholder + "\n")
	if !bytes.Contains(e, placeholder) {
		return e
	}
	spelt, err := yaml.Marshal(path)
	if err != nil || bytes.Count(spelt, []byte("\n")) != 1 {
		spelt = []byte(strconv.QuoteToASCII(path) + "\n")
	}
	return bytes.ReplaceAll(e, placeholder, append([]byte("- "), spelt...))
}

// names returns those of one kind of entry, in order.
func (e entries) names(kind string) []string {
	var names []string
	for line := range bytes.Lines(e) {
		if quoted, ok := bytes.CutPrefix(line, []byte("# "+kind+" ")); ok {
			first, _ := strconv.QuotedPrefix(string(quoted)) // label wrote it
			name, _ := strconv.Unquote(first)
			names = append(names, name)
		}
	}
	return names
}

// parse reads a few entries.
func (e entries) parse() (*api.Config, error) { return clientcmd.Load(e) }
