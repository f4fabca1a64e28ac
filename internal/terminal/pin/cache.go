package pin

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"kcm/internal/host/xdg"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/merge"
	"kcm/merge/store"
)

// A text is the entries of the real files, as pins hold them. It is cached with
// the pins, since it holds credentials. The first line of the cache file names what
// the text was made from, and the second is its checksum.
type text struct {
	entries
	sum string
	// file is the cache file, or "" if there is none.
	file string
}

// cacheFolder holds one text for each list of real files and each set of detours.
func cacheFolder() string { return filepath.Join(Folder(), "text") }

// errMoved says that another program wrote a file after kcm had read it.
var errMoved = errors.New("another program keeps changing the kubeconfig")

// loadText returns the text of the files as view describes them.
func loadText(view index.View, detours Detours) (text, error) {
	var paths []string
	for _, f := range view {
		paths = append(paths, f.Path)
	}
	name := kubeconfig.Hash([]byte(strings.Join(append(paths, detours.Key), "\n")))
	file, source := filepath.Join(cacheFolder(), name), "2 "+view.Sum()
	if cached, from := readText(file); from == source {
		return cached, nil
	}

	files, err := store.New(paths...).Read()
	if err != nil {
		return text{}, err
	}
	for i, f := range files {
		if !view[i].Describes(f.Data) {
			return text{}, errMoved
		}
	}
	config, err := merge.NewPlan(files).Config()
	if err != nil {
		return text{}, err
	}
	made, err := render(config, detours)
	if err != nil {
		return text{}, err
	}
	t := text{entries: made, sum: kubeconfig.Hash(made)}
	// Without a cache kcm is only slower.
	if xdg.SaveQuickly(file, t.encode(source)) == nil {
		t.file = file
	}
	return t, nil
}

func (t text) encode(source string) []byte {
	return append([]byte(source+"\n"+t.sum+"\n"), t.entries...)
}

// readText returns a saved text and what it was made from, or "" if it is missing or damaged.
func readText(file string) (t text, source string) {
	data, _ := os.ReadFile(file)
	parts := bytes.SplitN(data, []byte("\n"), 3)
	if len(parts) < 3 || string(parts[1]) != kubeconfig.Hash(parts[2]) {
		return text{}, ""
	}
	return text{parts[2], string(parts[1]), file}, string(parts[0])
}

// only returns the text of some contexts.
func (t text) only(contexts []string) text {
	few := t.entries.only(contexts)
	return text{entries: few, sum: kubeconfig.Hash(few)}
}
