// Package settings reads and changes kcm's settings: commented YAML, in one file
// or in layers.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/hint"
	"kcm/internal/text/pattern"
	"kcm/merge"
)

const version = 1

// Settings are all layers together.
type Settings struct {
	Version              int       `yaml:"version"`
	RevisionHistoryLimit *int      `yaml:"revisionHistoryLimit"`
	Protected            Protected `yaml:"protected"`
	Sources              Sources   `yaml:"sources"`

	definedIn map[string][]string // for each source, the files that mention it
}

// Protected chooses the contexts that a switch asks about.
type Protected struct {
	Names []Glob          `yaml:"names"`
	Tags  map[string]Glob `yaml:"tags"`
	// TimeLimit is how long a terminal stays pinned to one. Zero is no limit.
	TimeLimit time.Duration `yaml:"timeLimit"`

	names pattern.Set
	tags  map[string]pattern.Set
}

// A Glob is checked when it is read.
type Glob string

// Any reports whether a context could be protected at all.
func (p *Protected) Any() bool { return len(p.Names)+len(p.Tags) > 0 }

// Match reports whether c is protected: by its name, or by any one of the tags.
func (p *Protected) Match(c merge.Context) bool {
	for key, set := range p.tags {
		if value, ok := c.Tags[key]; ok && set.Match(value) {
			return true
		}
	}
	return p.names.Match(c.Name)
}

func (p *Protected) compile() (err error) {
	if p.names, err = Compile(p.Names...); err != nil {
		return err
	}
	p.tags = map[string]pattern.Set{}
	for key, value := range p.Tags {
		if p.tags[key], err = Compile(value); err != nil {
			return err
		}
	}
	return nil
}

// Compile returns the set of some globs.
func Compile(globs ...Glob) (pattern.Set, error) {
	texts := make([]string, len(globs))
	for i, g := range globs {
		texts[i] = string(g)
	}
	return pattern.Compile(texts...)
}

// Sources are the saved syncs, by name.
type Sources map[string]Source

// UnmarshalYAML lays each source over the one of that name, key by key.
func (s *Sources) UnmarshalYAML(n *yaml.Node) error {
	var layer map[string]yaml.Node
	if err := n.Decode(&layer); err != nil {
		return err
	}
	if *s == nil {
		*s = Sources{}
	}
	for name, node := range layer {
		source := (*s)[name]
		if err := node.Decode(&source); err != nil {
			return err
		}
		(*s)[name] = source
	}
	return nil
}

// Names returns the sources' names, sorted.
func (s Sources) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Paths returns the settings files. The last wins, and takes changes.
func Paths() []string {
	paths := slices.DeleteFunc(filepath.SplitList(os.Getenv("KCM_CONFIG")), func(path string) bool { return path == "" })
	if len(paths) == 0 {
		return []string{filepath.Join(xdg.Config(), "config.yaml")}
	}
	return paths
}

// Load reads the settings. The last file may be missing, since saving creates it.
// Any other may not: it could be the one that protects production.
func Load() (*Settings, error) {
	s, paths := &Settings{definedIn: map[string][]string{}}, Paths()
	for i, path := range paths {
		data, err := kubeconfig.Read(path)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && i == len(paths)-1:
			continue
		case missing:
			return nil, hint.With(err, "create that file, or take it out of KCM_CONFIG")
		case err != nil:
			return nil, hint.With(err, "check that this is the settings file you meant")
		}
		if err := s.layer(path, data); err != nil {
			return nil, err
		}
	}
	return s, s.Protected.compile()
}

func (s *Settings) layer(path string, data []byte) error {
	doc, err := yamledit.Parse(data)
	if err != nil {
		return hint.With(fmt.Errorf("%s: %w", path, err), "correct the YAML there")
	}
	root := doc.Root()
	var declared int
	if yaml.Unmarshal([]byte(root.Get("version").Text()), &declared) == nil && declared > version {
		return hint.With(fmt.Errorf("%s is for a newer kcm: its version is %d", path, declared), "upgrade kcm")
	}
	if line, _ := kubeconfig.LaterDocuments(doc); line > 0 {
		return hint.With(fmt.Errorf("%s: line %d: a second YAML document starts here", path, line), "put its keys in the first, or in a file of their own in KCM_CONFIG")
	}
	if err := check(root, reflect.TypeFor[Settings](), "the file"); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	// A heading with nothing under it must not wipe an earlier layer.
	if root.Is(yamledit.Mapping) && root.Get("sources").Null() {
		defer func(earlier Sources) { s.Sources = earlier }(s.Sources)
	}
	if err := yaml.Unmarshal(data, s); err != nil {
		return hint.With(fmt.Errorf("%s: %w", path, err), "correct the YAML there")
	}
	for name := range root.Get("sources").Pairs() {
		s.definedIn[name.Text()] = append(s.definedIn[name.Text()], path)
	}
	return nil
}
