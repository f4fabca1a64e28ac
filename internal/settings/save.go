package settings

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"

	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/kubelock"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

var (
	//go:embed config.yaml
	starter []byte
	//go:embed config.schema.json
	baseSchema []byte
)

// Need returns a saved source, or an error that names the nearest.
func (s *Settings) Need(name string) (Source, error) {
	if source, ok := s.Sources[name]; ok {
		return source, nil
	}
	err := fmt.Errorf("there is no saved source named %q", name)
	if near := text.Nearest(name, s.Sources.Names()); near != "" {
		return Source{}, hint.With(err, `the nearest is %q; run "kcm source ls" to see them all`, near)
	}
	return Source{}, hint.With(err, `run "kcm source ls" to see them`)
}

// FileOf returns the first file that mentions a saved source.
func (s *Settings) FileOf(name string) string {
	if files := s.definedIn[name]; len(files) > 0 {
		return files[0]
	}
	paths := Paths()
	return paths[len(paths)-1]
}

// Own fails if a source is defined in a file that kcm does not write. Its keys
// would show through any source saved under that name.
func (s *Settings) Own(name string) error {
	paths := Paths()
	if file := s.FileOf(name); file != paths[len(paths)-1] {
		return hint.With(fmt.Errorf("source %q is defined in %s, and kcm changes only the last file of KCM_CONFIG", name, file),
			`edit that file, choose another name, or run "kcm source pause %s"`, text.Word(name))
	}
	return nil
}

// SaveSource adds or replaces a source. Keys whose values stay keep their comments.
func SaveSource(ctx context.Context, name string, source Source) error {
	return edit(ctx, func(s *Settings, sources *yamledit.Node) error {
		if err := s.Own(name); err != nil {
			return err
		}
		source.Paused = s.Sources[name].Paused
		return patch(sources.Edit(name, yamledit.Mapping), s.Sources[name], source)
	})
}

// RemoveSource deletes a source.
func RemoveSource(ctx context.Context, name string) error {
	return edit(ctx, func(s *Settings, sources *yamledit.Node) error {
		if _, err := s.Need(name); err != nil {
			return err
		}
		sources.Delete(name)
		return s.Own(name)
	})
}

// Pause holds or resumes a source, and fails if it already is that way.
func Pause(ctx context.Context, name string, paused bool) error {
	return edit(ctx, func(s *Settings, sources *yamledit.Node) error {
		source, err := s.Need(name)
		switch {
		case err != nil:
			return err
		case paused && source.Paused:
			return hint.With(fmt.Errorf("source %q is already paused", name),
				`run "kcm source resume %s" to let it sync again`, text.Word(name))
		case !paused && !source.Paused:
			return hint.With(fmt.Errorf("source %q is not paused", name), `run "kcm sync" to sync it`)
		case !paused && s.Own(name) == nil:
			sources.Edit(name, yamledit.Mapping).Delete("paused")
			return nil
		}
		value, err := yamledit.FromJSON(fmt.Append(nil, paused))
		sources.Edit(name, yamledit.Mapping).Set("paused", value)
		return err
	})
}

// Exclude adds globs to what a source leaves out.
func Exclude(ctx context.Context, name string, globs ...Glob) error {
	return edit(ctx, func(s *Settings, sources *yamledit.Node) error {
		source, err := s.Need(name)
		if err != nil {
			return err
		}
		node := sources.Edit(name, yamledit.Mapping)
		globs = slices.Compact(slices.Sorted(slices.Values(globs)))
		globs = slices.DeleteFunc(globs, func(g Glob) bool { return slices.Contains(source.Exclude, g) })
		// A list replaces that of an earlier layer, so it starts as a copy.
		if node.Get("exclude").Null() {
			globs = append(source.Exclude, globs...)
		}
		list := node.Edit("exclude", yamledit.Sequence)
		for _, g := range globs {
			list.Append(yamledit.String(string(g)))
		}
		return nil
	})
}

// Readmit takes globs out of what a source leaves out.
func Readmit(ctx context.Context, name string, globs ...Glob) error {
	return edit(ctx, func(s *Settings, sources *yamledit.Node) error {
		source, err := s.Need(name)
		if err != nil {
			return err
		}
		rest := yamledit.New(yamledit.Sequence)
		for _, g := range source.Exclude {
			if !slices.Contains(globs, g) {
				rest.Append(yamledit.String(string(g)))
			}
		}
		// Without the key, the list of an earlier layer would show through.
		if node := sources.Edit(name, yamledit.Mapping); len(rest.Elements()) == 0 && s.Own(name) == nil {
			node.Delete("exclude")
		} else {
			node.Set("exclude", rest)
		}
		return nil
	})
}

// patch changes in n the keys that differ between two sources.
func patch(n *yamledit.Node, from, to Source) error {
	old, err := from.asJSON()
	if err != nil {
		return err
	}
	values, err := to.asJSON()
	if err != nil {
		return err
	}
	fields := Keys(reflect.TypeFor[Source]())
	asDeclared := func(a, b string) int {
		return cmp.Or(slices.Compare(fields[a].Index, fields[b].Index), cmp.Compare(a, b))
	}
	for _, key := range slices.SortedFunc(maps.Keys(fields), asDeclared) {
		switch {
		case bytes.Equal(old[key], values[key]):
		case values[key] == nil:
			n.Delete(key)
		default:
			node, err := yamledit.FromJSON(values[key])
			if err != nil {
				return err
			}
			n.Set(key, node)
		}
	}
	return nil
}

// asJSON returns the values of the keys that are set.
func (s Source) asJSON() (map[string]json.RawMessage, error) {
	// A node as it was read may hold an alias, or digits that stand for a text.
	written, known := s.Options, KnownOptions()
	s.Options = Options{}
	for key := range written {
		value := reflect.New(known[key].Type).Interface()
		if err := written.Get(key, value); err != nil {
			return nil, err
		}
		if err := s.Options.Set(key, value); err != nil {
			return nil, err
		}
	}
	encoded, err := yaml.Marshal(s)
	if err != nil {
		return nil, err
	}
	var values map[string]json.RawMessage
	err = kyaml.Unmarshal(encoded, &values)
	return values, err
}

// edit changes the sources of the last settings file, under a lock.
func edit(ctx context.Context, change func(s *Settings, sources *yamledit.Node) error) error {
	return editRoot(ctx, func(s *Settings, root *yamledit.Node) error {
		return change(s, root.Edit("sources", yamledit.Mapping))
	})
}

// editRoot changes any key of the last settings file, under a lock.
func editRoot(ctx context.Context, change func(s *Settings, root *yamledit.Node) error) error {
	paths := Paths()
	path, err := filepath.Abs(paths[len(paths)-1])
	if err != nil {
		return err
	}
	if err := checkPath(paths[len(paths)-1]); err != nil {
		return err
	}
	path = kubeconfig.Target(path)
	unwritable := func(err error) error {
		return hint.With(fmt.Errorf("cannot save the settings: %w", err), "end KCM_CONFIG with a file that you can write")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return unwritable(err)
	}
	lock, err := kubelock.Take(ctx, path)
	if err != nil {
		return unwritable(err)
	}
	defer lock.Release()

	s, err := Load()
	if err != nil {
		return err
	}
	data, err := kubeconfig.Read(path)
	fresh := errors.Is(err, fs.ErrNotExist)
	if fresh {
		data = starter
	} else if err != nil {
		return err
	} else if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return unwritable(fmt.Errorf("%s is read-only", path))
	}
	doc, err := yamledit.Parse(data)
	if err != nil {
		return err
	}
	if err := change(s, doc.Edit()); err != nil {
		return err
	}
	if data, err = doc.Bytes(); err == nil {
		err = (&Settings{definedIn: map[string][]string{}}).layer(path, data)
	}
	if err == nil {
		err = xdg.Save(path, data)
	}
	if err != nil {
		return unwritable(err)
	}
	// An editor finds the schema through the starter's first line.
	beside := filepath.Join(filepath.Dir(path), "config.schema.json")
	if _, err := os.Stat(beside); filepath.Dir(path) != kubeconfig.Target(xdg.Config()) || !fresh && err != nil {
		return nil
	}
	if data, err = schema(); err != nil {
		return err
	}
	return xdg.Save(beside, data)
}
