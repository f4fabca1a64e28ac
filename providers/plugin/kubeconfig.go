package plugin

import (
	"errors"
	"fmt"

	"kcm/internal/cluster/contexts"
	"kcm/internal/text/hint"
	"kcm/merge"
)

const sayNone = `a plugin that finds no cluster prints {"apiVersion": "v1", "kind": "Config"}`

// parseKubeconfig takes each context for a cluster, and the output for all there are.
func (p Provider) parseKubeconfig(out []byte) (merge.Listing, error) {
	l := merge.Listing{Provider: p.Name, Scope: p.defaultScope(), Complete: true}
	name := "the output of " + p.program()
	in, err := read(name, out)
	if err != nil {
		return l, err
	}
	if len(in.Parts) == 0 && !in.Declared {
		return l, hint.With(fmt.Errorf("%s printed no kubeconfig", p.program()), "%s", sayNone)
	}
	in.AddTo(&l, name, func(context string) (id, name string) { return p.Name + ":" + l.Scope + "/" + context, context })
	return l, nil
}

// read refuses text that is no kubeconfig, which kubectl would take for an empty one.
func read(name string, data []byte) (contexts.Input, error) {
	in, err := contexts.Read(name, data)
	if err != nil {
		return in, errors.New(err.Error()) // The remedy would be to edit a file.
	}
	if in.Foreign {
		return in, hint.With(fmt.Errorf("%s is not a kubeconfig", name), "%s", sayNone)
	}
	return in, nil
}
