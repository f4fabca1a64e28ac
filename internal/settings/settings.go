// Package settings reads and changes kcm's settings: commented YAML, in one file
// or in layers.
package settings

import (
	"cmp"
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

	// Isolate gives each pin only its own context.
	Isolate  bool         `yaml:"isolate"`
	Contexts ContextRules `yaml:"contexts"`

	Aliases Aliases `yaml:"aliases"`
	// Favourites are names of contexts that the picker shows first.
	Favourites []string `yaml:"favourites"`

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
func Load() (*Settings, error) { return LoadFiles(Paths()) }

// LoadFiles is [Load] for another terminal's [Paths].
func LoadFiles(paths []string) (*Settings, error) {
	s := &Settings{definedIn: map[string][]string{}}
	for i, path := range paths {
		if err := checkPath(path); err != nil {
			return nil, err
		}
		data, err := kubeconfig.Read(path)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && i == len(paths)-1:
			continue
		case missing:
			return nil, hint.With(err, "create that file, or take it out of KCM_CONFIG")
		case err != nil:
			return nil, hint.With(err, "check that this is the settings file you meant, and that you may read it")
		}
		if err := s.layer(path, data); err != nil {
			return nil, err
		}
	}
	if err := s.Protected.compile(); err != nil {
		return nil, err
	}
	if err := s.Contexts.compile(); err != nil {
		return nil, err
	}
	return s, nil
}

// layer lays one file over the settings so far.
func (s *Settings) layer(path string, data []byte) error {
	doc, err := yamledit.Parse(data)
	if err != nil {
		return hint.With(fmt.Errorf("%s: %w", path, err), "correct the YAML there")
	}
	if err := checkDocument(doc); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	earlier := *s
	earlier.Protected.Tags = maps.Clone(s.Protected.Tags)
	s.Contexts = nil
	if err := yaml.Unmarshal(data, s); err != nil {
		return hint.With(fmt.Errorf("%s: %w", path, firstFault(err)), "correct the YAML there")
	}
	keepRules(&s.Protected, &earlier.Protected)
	keepNames(s, &earlier)
	s.Contexts = slices.Concat(earlier.Contexts, s.Contexts)
	if s.Sources == nil {
		s.Sources = earlier.Sources
	}
	s.RevisionHistoryLimit = cmp.Or(s.RevisionHistoryLimit, earlier.RevisionHistoryLimit)
	for name := range doc.Root().Get("sources").Pairs() {
		s.definedIn[name.Text()] = append(s.definedIn[name.Text()], path)
	}
	return nil
}

// keepRules puts back each rule of an earlier layer that a later one left empty.
// An empty key is what remains when its lines are commented out, and the YAML
// library wipes a list or a map for it.
func keepRules(now, earlier *Protected) {
	for _, field := range Keys(reflect.TypeFor[Protected]()) {
		value := reflect.ValueOf(now).Elem().FieldByIndex(field.Index)
		before := reflect.ValueOf(earlier).Elem().FieldByIndex(field.Index)
		if isBlank(value) {
			value.Set(before)
		}
	}
	for key, value := range earlier.Tags {
		if now.Tags[key] == "" {
			now.Tags[key] = value
		}
	}
}

// isBlank reports whether v is an empty text or map, or a list of nothing else.
func isBlank(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String, reflect.Map:
		return v.Len() == 0
	case reflect.Slice:
		for _, item := range v.Seq2() {
			if !isBlank(item) {
				return false
			}
		}
		return true
	}
	return false
}
