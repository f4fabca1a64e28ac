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
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/hint"
	"kcm/internal/text/pattern"
)

const version = 1

// Settings are all layers together.
type Settings struct {
	Version              int       `yaml:"version"`
	RevisionHistoryLimit *int      `yaml:"revisionHistoryLimit"`
	Protected            Protected `yaml:"protected"`
	Journal              Journal   `yaml:"journal"`
	Sources              Sources   `yaml:"sources"`

	// FollowAWS makes the AWS tools in a pin act as its context.
	FollowAWS bool `yaml:"followAWS"`
	// Isolate gives each pin only its own context.
	Isolate  bool         `yaml:"isolate"`
	Contexts ContextRules `yaml:"contexts"`

	Aliases Aliases `yaml:"aliases"`
	// Favourites are names of contexts that the picker shows first.
	Favourites []string `yaml:"favourites"`

	definedIn map[string][]string // for each source, the files that mention it
}

// Journal says what the gate keeps of the writes that pass it.
type Journal struct {
	// Keep is for how long, if that is less than 30 days.
	Keep *time.Duration `yaml:"keep"`
	// NoObjects keeps the requests alone, which leaves nothing to revert.
	NoObjects bool `yaml:"noObjects"`
}

// A Glob is checked when it is read.
type Glob string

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
	s, err := loadLayers(paths)
	if err == nil {
		err = s.addKeptRules(paths)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func loadLayers(paths []string) (*Settings, error) {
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
	s.Protected.Rules = nil
	if err := yaml.Unmarshal(data, s); err != nil {
		return hint.With(fmt.Errorf("%s: %w", path, firstFault(err)), "correct the YAML there")
	}
	s.Protected.layOver(&earlier.Protected)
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
