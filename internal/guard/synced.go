package guard

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kcm/internal/host/disk"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/merge"
)

// syncedRecords are the synced contexts that rules have matched. Their tags and facts
// outlast a mark that another tool overwrites, and hold in every kubeconfig.
//
// Each is a file KEY-DIGEST.json, so that one listing of the folder tells which are
// known and up to date. Only those that the kubeconfig lacks are read. The map has the
// file's name under its key.
type syncedRecords map[string]string

var recordFormat = stored.Format[merge.Context]{Version: 1}

func recordFolder() string { return filepath.Join(xdg.State(), "protected") }

func listRecords() syncedRecords {
	files, _ := os.ReadDir(recordFolder()) // without it, today's contexts still count
	records := syncedRecords{}
	for _, file := range files {
		if key, _, found := strings.Cut(file.Name(), "-"); found && filepath.Ext(file.Name()) == ".json" {
			records[key] = file.Name()
		}
	}
	return records
}

// recordKey stands for one cluster through one identity.
func recordKey(c merge.Context) string {
	return kubeconfig.Hash([]byte(idKey(c) + " " + c.Identity))[:16]
}

func recordName(c merge.Context) string {
	parts := []string{c.Name, c.Server, strconv.FormatInt(c.CAExpiry.Unix(), 10)}
	for _, pairs := range []map[string]string{c.Facts, c.Tags} {
		parts = append(parts, "")
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			parts = append(parts, key, pairs[key])
		}
	}
	return recordKey(c) + "-" + kubeconfig.Hash([]byte(strings.Join(parts, "\x00")))[:16] + ".json"
}

// read returns the contexts in the order of their keys. It passes over a damaged file.
func (r syncedRecords) read() []merge.Context {
	var contexts []merge.Context
	for _, key := range slices.Sorted(maps.Keys(r)) {
		if c, err := recordFormat.Read(filepath.Join(recordFolder(), r[key])); err == nil {
			contexts = append(contexts, c)
		}
	}
	return contexts
}

// absentFrom returns the recorded contexts that are not among those present. Tags
// belong to a cluster, so each takes them from any context of its cluster that is.
func (r syncedRecords) absentFrom(present []merge.Context) []merge.Context {
	if len(r) == 0 {
		return nil
	}
	left := maps.Clone(r)
	for _, c := range present {
		delete(left, recordKey(c))
	}
	absent := left.read()
	for i, former := range absent {
		ofItsCluster := func(c merge.Context) bool { return c.ID == former.ID && c.Provider == former.Provider }
		if at := slices.IndexFunc(present, ofItsCluster); at >= 0 {
			absent[i].Tags = present[at].Tags
		}
	}
	return absent
}

// update records what rules and tokens need of c, unless that is there already.
func (r syncedRecords) update(c merge.Context) error {
	key, name := recordKey(c), recordName(c)
	if r[key] == name {
		return nil
	}
	kept := merge.Context{
		Name: c.Name, Server: c.Server, CAExpiry: c.CAExpiry,
		Provider: c.Provider, ID: c.ID, Identity: c.Identity, Facts: c.Facts, Tags: c.Tags,
	}
	// A first sync writes hundreds, and flushing each would take seconds on macOS.
	if err := recordFormat.SaveUnflushed(filepath.Join(recordFolder(), name), kept); err != nil {
		return err
	}
	err := r.remove(key)
	r[key] = name
	return err
}

func (r syncedRecords) remove(key string) error {
	if r[key] == "" {
		return nil
	}
	err := disk.Remove(filepath.Join(recordFolder(), r[key]))
	if delete(r, key); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
