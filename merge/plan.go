// Package merge plans changes to kubeconfig files. It uses no network, prints
// nothing and writes nothing: package store applies its plans.
//
// A plan edits a file in place, so comments, order and unknown fields survive.
// It then reads the result with kubectl's own code, and fails unless that is
// exactly what was meant. An entry that kcm did not write is never overwritten
// by a sync.
package merge

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// A File is a kubeconfig's path and content.
type File struct {
	Path    string
	Data    []byte
	Missing bool
}

// Load reads a file as kubectl does, and makes the paths in it absolute. Unlike
// clientcmd's, its errors name the line and hold no secret.
func Load(f File) (*api.Config, error) {
	config, err := kubeconfig.Load(f.Path, f.Data)
	if unreadable := (*kubeconfig.Unreadable)(nil); errors.As(err, &unreadable) {
		// The usual remedies speak of the user's own kubeconfig.
		return nil, hint.With(err, "%s", unreadable.Remedy)
	} else if err != nil {
		return nil, err
	}
	config = config.DeepCopy()
	resolvePaths(config, f.Path)
	return config, nil
}

func resolvePaths(config *api.Config, path string) {
	for _, c := range config.Clusters {
		resolve(clientcmd.GetClusterFileReferences(c), path)
	}
	for _, u := range config.AuthInfos {
		resolve(clientcmd.GetAuthInfoFileReferences(u), path)
	}
}

func resolve(refs []*string, kubeconfigPath string) {
	for _, ref := range refs {
		if *ref != "" && !filepath.IsAbs(*ref) {
			if abs, err := filepath.Abs(filepath.Join(filepath.Dir(kubeconfigPath), *ref)); err == nil {
				*ref = abs
			}
		}
	}
}

// An Action is what a plan did about one context.
type Action string

// The actions.
const (
	Added     Action = "added"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
	Adopted   Action = "adopted"
	Renamed   Action = "renamed"
	Removed   Action = "removed"
	// Kept: the user's edit stands where the provider says something else.
	Kept Action = "kept"
	// Exists: another tool's context already reaches the cluster.
	Exists Action = "exists"
	// Gone: the cluster no longer exists, and its context is still there.
	Gone Action = "gone"
	// Repaired: a fault in a file was mended. The change names no context.
	Repaired Action = "repaired"
	// Refused: the context could not be written.
	Refused Action = "refused"
)

// A Change is one line of a plan's report.
type Change struct {
	Action  Action `json:"action"`
	Context string `json:"context"`
	// Was is the context's name before, if that has changed.
	Was string `json:"was,omitempty"`
	// ID is the cluster's, in a sync.
	ID     string `json:"id,omitempty"`
	Detail string `json:"detail,omitempty"`
	Hint   string `json:"hint,omitempty"`
	// Exec is the command that an imported context makes kubectl run, without secrets.
	Exec string `json:"exec,omitempty"`
}

// A Plan is a change to a list of kubeconfig files, built up by its methods.
// After one of them fails, the plan must be thrown away.
type Plan struct {
	docs    []*document
	changes []Change
}

// A document is one file of a plan.
type document struct {
	File
	base          []byte // the text that edits apply to; Data unless restored or repaired
	before, after *api.Config
	err           error // why base cannot be read
	renamed       map[entryName]string
}

type entryName struct{ list, name string }

// NewPlan starts a plan on at least one file, given in the order of KUBECONFIG.
// A file that kubectl refuses fails every method but Restore and Repair.
func NewPlan(files []File) *Plan {
	p := &Plan{}
	for _, f := range files {
		d := &document{File: f}
		d.reset(f.Data)
		p.docs = append(p.docs, d)
	}
	return p
}

func (d *document) reset(text []byte) {
	d.base, d.renamed = text, map[entryName]string{}
	if d.before, d.err = kubeconfig.Load(d.Path, text); d.err != nil {
		d.before = api.NewConfig()
	}
	d.after = kubeconfig.Clone(d.before)
}

func (p *Plan) readable() error {
	for _, d := range p.docs {
		if d.err != nil {
			return d.err
		}
	}
	return nil
}

// home returns the file that takes new entries and the current context.
func (p *Plan) home() *document {
	return p.docs[kubeconfig.Home(p.docs, func(d *document) bool { return d.Missing })]
}

// Current returns the current context as the plan leaves it.
func (p *Plan) Current() string {
	if d, ok := kubeconfig.Winner(p.docs, func(d *document) bool { return d.after.CurrentContext != "" }); ok {
		return d.after.CurrentContext
	}
	return ""
}

// Config returns what kubectl would see after the plan: the files merged, with
// absolute paths. It is a copy.
func (p *Plan) Config() (*api.Config, error) { return p.merged((*api.Config).DeepCopy) }

// View is Config for a caller that only reads. It shares certificates, keys and
// extensions with the plan, and so takes far less memory.
func (p *Plan) View() (*api.Config, error) { return p.merged(kubeconfig.Clone) }

func (p *Plan) merged(clone func(*api.Config) *api.Config) (*api.Config, error) {
	merged := api.NewConfig()
	merged.CurrentContext = p.Current()
	var configs []*api.Config
	for _, d := range p.docs {
		config := clone(d.after)
		resolvePaths(config, d.Path)
		for _, u := range config.AuthInfos {
			u.LocationOfOrigin = d.Path
		}
		for _, c := range config.Clusters {
			c.LocationOfOrigin = d.Path
		}
		for _, c := range config.Contexts {
			c.LocationOfOrigin = d.Path
		}
		configs = append(configs, config)
	}
	merged.Clusters, merged.AuthInfos, merged.Contexts = clusters.merged(configs), users.merged(configs), contexts.merged(configs)
	return merged, p.readable()
}

// Changes reports what the plan's methods did, in order.
func (p *Plan) Changes() []Change { return p.changes }

func (p *Plan) report(c Change) { p.changes = append(p.changes, c) }

// A Write is the new content of one file.
type Write struct {
	File
	New []byte

	before, after *api.Config // Data and New, where the plan has already read them
}

// Writes returns the files that the plan changes, each checked through clientcmd.
func (p *Plan) Writes() ([]Write, error) {
	var writes []Write
	for _, d := range p.docs {
		data, err := d.render()
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(data, d.Data) {
			w := Write{File: d.File, New: data, after: d.after}
			if bytes.Equal(d.base, d.Data) {
				w.before = d.before
			}
			writes = append(writes, w)
		}
	}
	return writes, nil
}

func (p *Plan) context(name string) (*api.Context, *document, error) {
	if err := p.readable(); err != nil {
		return nil, nil, err
	}
	if c, d := contexts.find(p, name); c != nil {
		return c, d, nil
	}
	return nil, nil, text.NoContext(name, contexts.names(p))
}

func nameTaken(kind, name string) error {
	return hint.With(fmt.Errorf("a %s named %q already exists", kind, name), "choose another name, or rename or remove that one first")
}
