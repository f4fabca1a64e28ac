package keeper

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"

	"kcm/internal/host/bounded"
	"kcm/internal/host/xdg"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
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

// cacheFolder holds one text for each list of real files and each set of routes.
func cacheFolder() string { return filepath.Join(pin.Dir(), "text") }

// errMoved says that another program wrote a file after kcm had read it.
var errMoved = errors.New("another program keeps changing the kubeconfig")

// loadText returns the text of the files as view describes them, with some contexts behind the gate.
func loadText(view index.View, r routes) (text, error) {
	var paths []string
	for _, f := range view {
		paths = append(paths, f.Path)
	}
	name := kubeconfig.Hash([]byte(strings.Join(append(paths, r.key()), "\n")))
	file, source := filepath.Join(cacheFolder(), name), "3 "+view.Sum()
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
	r.apply(config)
	made, err := render(config)
	if err != nil {
		return text{}, err
	}
	t := textOf(made)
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
	data, _ := bounded.File(file)
	parts := bytes.SplitN(data, []byte("\n"), 3)
	if len(parts) < 3 || string(parts[1]) != kubeconfig.Hash(parts[2]) {
		return text{}, ""
	}
	return text{parts[2], string(parts[1]), file}, string(parts[0])
}

func textOf(e entries) text { return text{entries: e, sum: kubeconfig.Hash(e)} }
