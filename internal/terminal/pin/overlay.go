package pin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natefinch/atomic"

	"kcm/internal/index"
	"kcm/internal/kubeconfig"
)

// NoContext is the current context of a terminal that has none. With an empty
// one, kubectl would go on to the next file's. With this, it stops.
const NoContext = "kcm:no-context"

// untouched is the modification time of an overlay as kcm wrote it. Any other
// tool's write changes that, so one stat tells whether there is work to do.
var untouched = time.Unix(946684800, 0)

func isUntouched(info fs.FileInfo) bool { return info.ModTime().Equal(untouched) }

// overlay returns the file's text. Go's quoting is a subset of YAML's.
func (p *Pin) overlay(view index.View) ([]byte, error) {
	const head = "apiVersion: v1\nkind: Config\ncurrent-context: %+q\nclusters: []\nusers: []\n"
	if p.Context == "" {
		return fmt.Appendf(nil, head+"contexts: []\n", NoContext), nil
	}
	data := fmt.Appendf(nil, head+"contexts:\n- name: %+[1]q\n  context:\n    cluster: %+q\n    user: %+q\n", p.Context, p.Cluster, p.User)
	if p.Namespace != "" {
		data = fmt.Appendf(data, "    namespace: %+q\n", p.Namespace)
	}
	e, ok, err := view.Find(p.Context)
	if !ok || !e.Extended {
		return data, err
	}
	extensions, err := foreignExtensions(e)
	return fmt.Appendf(data, "    extensions: %s\n", extensions), err
}

// foreignExtensions returns what other tools keep on a context, as a JSON list.
func foreignExtensions(e index.Entry) ([]byte, error) {
	data, err := kubeconfig.Read(e.File)
	if err != nil {
		return nil, err
	}
	config, err := kubeconfig.Load(e.File, data)
	if err != nil {
		return nil, err
	}
	type named struct {
		Name      string          `json:"name"`
		Extension json.RawMessage `json:"extension"`
	}
	list := []named{}
	if c := config.Contexts[e.Name]; c != nil {
		for _, name := range slices.Sorted(maps.Keys(c.Extensions)) {
			raw, err := json.Marshal(c.Extensions[name])
			if err != nil {
				return nil, err
			}
			if name != kubeconfig.MarkName {
				list = append(list, named{name, raw})
			}
		}
	}
	return json.Marshal(list)
}

// errMoved says that another tool wrote the overlay after kcm read it.
var errMoved = errors.New("another program keeps changing this terminal's overlay")

// write saves the record, and replaces the overlay if it still holds seen.
func (p *Pin) write(view index.View, seen []byte) error {
	data, err := p.overlay(view)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(p.Path), 0o700); err != nil {
		return err
	}
	temp := p.Path + ".tmp"
	defer os.Remove(temp)
	if err := errors.Join(os.WriteFile(temp, data, 0o600), os.Chtimes(temp, untouched, untouched)); err != nil {
		return err
	}
	if now, _ := os.ReadFile(p.Path); !bytes.Equal(now, seen) {
		return errMoved
	}
	if err := p.SaveRecord(); err != nil {
		return err
	}
	return atomic.ReplaceFile(temp, p.Path)
}
