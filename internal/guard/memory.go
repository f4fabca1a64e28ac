package guard

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/merge"
)

// memory is the store of the contexts that rules have matched. Today's rules go on
// matching their names, tags and facts, so no change to a kubeconfig lifts protection,
// while removing the rule still does.
//
// Each context is a file KEY-DIGEST.json, so one listing of the folder tells which are
// known and up to date, and only those that the kubeconfigs lack are read. The map has
// the file's name under its key.
type memory map[string]string

var memoryFormat = stored.Format[merge.Context]{Version: 1}

func memoryFolder() string { return filepath.Join(xdg.State(), "protected") }

// MemoryPaths returns what a guard reads besides the settings and the kubeconfigs.
func MemoryPaths() []string { return []string{memoryFolder(), oldNamesPath()} }

func loadMemory() memory {
	files, _ := os.ReadDir(memoryFolder()) // without it, today's contexts still count
	m := memory{}
	for _, file := range files {
		if key, _, found := strings.Cut(file.Name(), "-"); found && filepath.Ext(file.Name()) == ".json" {
			m[key] = file.Name()
		}
	}
	return m
}

// memoryKey stands for one cluster under one name and through one identity.
func memoryKey(c merge.Context) string {
	cluster := idKey(c)
	if c.ID == "" {
		cluster = ServerKey(c)
	}
	return kubeconfig.Hash([]byte(cluster + "\n" + c.Identity + "\n" + c.Name))[:16]
}

func memoryName(c merge.Context) string {
	parts := []string{c.Server, c.Subcluster, strconv.FormatInt(c.CAExpiry.Unix(), 10)}
	for _, pairs := range []map[string]string{c.Facts, c.Tags} {
		parts = append(parts, "")
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			parts = append(parts, key, pairs[key])
		}
	}
	return memoryKey(c) + "-" + kubeconfig.Hash([]byte(strings.Join(parts, "\x00")))[:16] + ".json"
}

// read returns the remembered contexts by key, but for some. It passes over a damaged file.
func (m memory) read(except map[string]bool) map[string]merge.Context {
	contexts := map[string]merge.Context{}
	for key, name := range m {
		if !except[key] {
			if c, err := memoryFormat.Read(filepath.Join(memoryFolder(), name)); err == nil {
				contexts[key] = c
			}
		}
	}
	return contexts
}

// lackedBy returns the remembered contexts that are not among those present. What a
// sync has said of their clusters since then counts in place of what it said before.
func (m memory) lackedBy(present []merge.Context) []merge.Context {
	old := oldNames(present)
	if len(m)+len(old) == 0 {
		return nil
	}
	isPresent := map[string]bool{}
	for _, c := range present {
		isPresent[memoryKey(c)] = true
	}
	former := slices.AppendSeq(old, maps.Values(m.read(isPresent)))
	former = slices.DeleteFunc(former, func(c merge.Context) bool { return isPresent[memoryKey(c)] })
	slices.SortFunc(former, func(a, b merge.Context) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Server, b.Server))
	})
	for i, was := range former {
		for _, c := range present {
			if was.ID != "" && c.ID == was.ID && c.Provider == was.Provider {
				former[i].Server, former[i].CAExpiry, former[i].Tags = c.Server, c.CAExpiry, c.Tags
				if c.Identity == was.Identity {
					former[i].Facts = c.Facts
				}
			}
		}
	}
	return former
}

// save records what rules and tokens need of c, unless that is there already.
func (m memory) save(c merge.Context) error {
	key, name := memoryKey(c), memoryName(c)
	if m[key] == name {
		return nil
	}
	kept := merge.Context{
		Name: c.Name, Server: c.Server, Subcluster: c.Subcluster, CAExpiry: c.CAExpiry,
		Provider: c.Provider, ID: c.ID, Identity: c.Identity, Facts: c.Facts, Tags: c.Tags,
	}
	// A first sync writes hundreds, and flushing each would take seconds on macOS.
	if err := memoryFormat.SaveUnflushed(filepath.Join(memoryFolder(), name), kept); err != nil {
		return err
	}
	err := m.remove(key)
	m[key] = name
	return err
}

func (m memory) remove(key string) error {
	name, known := m[key]
	if delete(m, key); !known {
		return nil
	}
	return removeFile(filepath.Join(memoryFolder(), name))
}

func removeFile(path string) error {
	if err := disk.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Remember stores what the rules match now.
func (g *Guard) Remember() error {
	if !g.HasRules() {
		return nil
	}
	g.once.Do(g.survey)
	return g.save()
}

func (g *Guard) save() error {
	if g.broken {
		return nil
	}
	saved := map[string]bool{}
	for i, c := range slices.Concat(g.contexts, g.former) {
		// Of two copies of a context, only the first is kept, or each would replace the other.
		key, isFormer := memoryKey(c), i >= len(g.contexts)
		if saved[key] || c.Server == "" && c.ID == "" || !isFormer && g.memory[key] == "" && g.ownLevel(c) == "" {
			continue
		}
		saved[key] = true
		if err := g.memory.save(c); err != nil {
			return err
		}
	}
	// What is left has just been saved under today's key, or is to be forgotten.
	for key := range g.memory.read(saved) {
		if err := g.memory.remove(key); err != nil {
			return err
		}
	}
	return removeFile(oldNamesPath())
}

// Former returns the contexts that were protected, and that the kubeconfigs lack.
func (g *Guard) Former() []merge.Context {
	g.once.Do(g.survey)
	return g.former
}

func (g *Guard) isFormer(c merge.Context) bool {
	return slices.ContainsFunc(g.former, func(was merge.Context) bool { return memoryKey(was) == memoryKey(c) })
}

// Forget makes rules match c's cluster by today's contexts alone.
func (g *Guard) Forget(c merge.Context) error {
	g.once.Do(g.survey)
	g.former = slices.DeleteFunc(slices.Clone(g.former), func(was merge.Context) bool { return SameCluster(c, was) })
	g.match()
	return g.save()
}

// An earlier release kept the names in one file of their own, under a cluster's key and under its ID.
var oldNamesFormat = stored.Format[struct{ Names map[string][]string }]{Version: 1}

func oldNamesPath() string { return filepath.Join(xdg.State(), "protected-names.json") }

func oldNames(present []merge.Context) []merge.Context {
	old, _ := oldNamesFormat.Read(oldNamesPath()) // there is usually none
	var former []merge.Context
	for key, names := range old.Names {
		var was merge.Context
		if first, rest, _ := strings.Cut(key, " "); !strings.Contains(first, ":") {
			was.Provider, was.ID = first, rest
		} else if was.Server = "https://" + first; rest != "" {
			seconds, _ := strconv.ParseInt(rest, 10, 64)
			was.CAExpiry = time.Unix(seconds, 0).UTC()
		}
		for _, was.Name = range names {
			if !slices.ContainsFunc(present, func(c merge.Context) bool { return c.Name == was.Name && SameCluster(c, was) }) {
				former = append(former, was)
			}
		}
	}
	return former
}
