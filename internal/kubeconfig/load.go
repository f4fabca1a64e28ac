// Package kubeconfig reads single kubeconfig files as kubectl does, and says
// what is wrong with one in words that hold no secret.
package kubeconfig

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/host/bounded"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/hint"
)

// MaxSize is the largest kubeconfig that kcm reads.
const MaxSize = bounded.Limit

// TooLarge is the error for a file over [MaxSize].
func TooLarge(path string) error {
	return hint.With(fmt.Errorf("%s is %w", path, bounded.TooLarge(MaxSize)), "check that this is the kubeconfig you meant")
}

// Load reads data with kubectl's own code. The path is for messages. The result is a [Clone].
func Load(path string, data []byte) (*api.Config, error) {
	l, err := load(path, data)
	if err != nil {
		return nil, err
	}
	return Clone(l.config), nil
}

func load(path string, data []byte) (*loaded, error) {
	if l := remembered(data); l != nil {
		return l, nil
	}
	if len(data) > MaxSize {
		return nil, TooLarge(path)
	}
	if err := yamledit.CheckValues(data); err != nil {
		return nil, &Unreadable{path, syntaxProblem(err)}
	}
	if l := loadInChunks(data); l != nil {
		remember(l)
		return l, nil
	}
	// clientcmd counts aliases but not their size, so a small file can fill the memory.
	if bytes.IndexByte(data, '*') >= 0 && bytes.IndexByte(data, '&') >= 0 {
		if _, err := yamledit.Parse(data); errors.Is(err, yamledit.ErrRunaway) {
			return nil, &Unreadable{path, syntaxProblem(err)}
		}
	}
	config, err := clientcmd.Load(data)
	if err != nil {
		// Its errors can quote whole entries, tokens included, so none is passed on.
		return nil, refusal(path, data)
	}
	l := &loaded{sum: xxh3.Hash128(data), config: config}
	remember(l)
	return l, nil
}

// Unreadable is the error for a file that kubectl refuses.
type Unreadable struct {
	Path string
	Problem
}

func (e *Unreadable) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.Path, e.Cause)
	}
	return fmt.Sprintf("%s: line %d: %s", e.Path, e.Line, e.Cause)
}

// Hint returns the remedy.
func (e *Unreadable) Hint() string {
	if e.Fixable() {
		return e.Remedy + `, or run "kcm doctor --fix"`
	}
	return e.Remedy + `; "kcm undo" brings back the last version that kcm saw`
}

func refusal(path string, data []byte) error {
	_, problems := Inspect(data)
	if len(problems) == 0 {
		return &Unreadable{path, Problem{Cause: "kubectl cannot read this file as a kubeconfig", Remedy: "check that it is the file you meant"}}
	}
	return &Unreadable{path, problems[0]}
}
