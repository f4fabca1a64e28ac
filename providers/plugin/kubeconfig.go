package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/providers/internal/contexts"
)

const sayNone = `a plugin that finds no cluster prints {"apiVersion": "v1", "kind": "Config"}`

// parseKubeconfig takes each context for a cluster, and the output for all there are.
func (p Provider) parseKubeconfig(out []byte) (merge.Listing, error) {
	l := merge.Listing{Provider: p.Name, Scope: p.defaultScope(), Complete: true}
	seen, docs := map[string]bool{}, documents(out)
	if len(docs) == 0 {
		return l, hint.With(fmt.Errorf("%s printed no kubeconfig", p.program()), "%s", sayNone)
	}
	for _, doc := range docs {
		config, err := load("the output of "+p.program(), doc)
		if err != nil {
			return l, err
		}
		for context := range config.Contexts {
			if seen[context] {
				return l, hint.With(fmt.Errorf("%s printed two contexts named %q", p.program(), context), "it must give each context a name of its own")
			}
			seen[context] = true
		}
		contexts.Add(&l, config, func(context string) (id, name string) { return p.Name + ":" + l.Scope + "/" + context, context })
	}
	return l, nil
}

// documents splits YAML at each "---", where kubectl would stop reading. Each
// document keeps its line numbers.
func documents(out []byte) [][]byte {
	const most = 10000 // That bounds the cost of the padding.
	var (
		docs    [][]byte
		doc     []byte
		content bool
		lines   int
	)
	for line := range bytes.Lines(out) {
		lines++
		bare, _, _ := bytes.Cut(line, []byte("#"))
		if string(bytes.TrimRight(bare, " \t\r\n")) != "---" {
			doc, content = append(doc, line...), content || len(bytes.TrimSpace(bare)) > 0 && line[0] != '%'
		} else if content {
			docs, doc, content = append(docs, doc), bytes.Repeat([]byte("\n"), min(lines, most)), false
		} else {
			doc = append(doc, line...)
		}
	}
	if content {
		docs = append(docs, doc)
	}
	return docs
}

// load reads a kubeconfig, and refuses text that kubectl would read as fewer
// contexts than were meant, since the others would count as gone.
func load(name string, data []byte) (*api.Config, error) {
	config, err := merge.Load(merge.File{Path: name, Data: data})
	if err != nil {
		return nil, errors.New(err.Error()) // The remedy would be to edit a file.
	}
	var root, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if decoder.Decode(&root) != nil || len(root.Content) == 0 || root.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s is not a kubeconfig", name)
	}
	const separate = `a plugin that prints several kubeconfigs puts a line "---" between them`
	if err := decoder.Decode(&more); !errors.Is(err, io.EOF) {
		return nil, hint.With(fmt.Errorf("%s goes on after the end of a kubeconfig", name), separate)
	}
	keys, pairs := map[string]*yaml.Node{}, root.Content[0].Content
	for i := 0; i+1 < len(pairs); i += 2 {
		if keys[pairs[i].Value] != nil {
			return nil, hint.With(fmt.Errorf("%s: line %d repeats a key", name, pairs[i].Line), separate)
		}
		keys[pairs[i].Value] = pairs[i+1]
	}
	if len(config.Contexts) > 0 {
		return config, nil
	}
	if len(config.Clusters)+len(config.AuthInfos) > 0 {
		return nil, fmt.Errorf("%s has clusters or users, but no context", name)
	}
	for _, key := range strings.Fields("apiVersion clusters contexts current-context extensions preferences users") {
		delete(keys, key)
	}
	if len(keys) != 1 || keys["kind"] == nil {
		return nil, hint.With(fmt.Errorf("%s is not a kubeconfig", name), "%s", sayNone)
	}
	return config, nil
}
