package index

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text/secret"
)

// build parses a file and returns its index, with the body's bytes.
func build(path string, data []byte) (*File, []byte, error) {
	config, slot, err := kubeconfig.LoadWithSlot(path, data)
	if err != nil {
		return nil, nil, err
	}
	f := &File{Path: path, header: header{content: xxh3.Hash128(data), size: int64(len(data))}}
	f.outline, f.current, f.slot = kubeconfig.Outline(data), config.CurrentContext, slot
	w := encodeBody(config)
	f.body, f.bodySize, f.bodySum = decodeBody(w), len(w), xxh3.Hash(w)
	return f, w, nil
}

// Describe returns the view of a config that is in no file yet.
func Describe(config *api.Config) View {
	return View{{header: header{current: config.CurrentContext}, body: decodeBody(encodeBody(config))}}
}

func encodeBody(config *api.Config) writer {
	var w writer
	marks, _ := kubeconfig.EntryMarks(config)
	w.text(encodeTable(config.Contexts, encodeContext))
	w.text(encodeTable(config.Clusters, func(w *writer, name string, c *api.Cluster) { encodeCluster(w, c, marks[name]) }))
	w.text(encodeTable(config.AuthInfos, encodeUser))
	return w
}

func encodeTable[T any](entries map[string]*T, encode func(w *writer, name string, entry *T)) string {
	var all, one writer
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		one = one[:0]
		encode(&one, name, entries[name])
		all.text(name, string(one))
	}
	return string(all)
}

func encodeContext(w *writer, _ string, c *api.Context) {
	foreign := len(c.Extensions)
	if _, marked := c.Extensions[kubeconfig.MarkName]; marked {
		foreign--
	}
	m := cmp.Or(kubeconfig.ReadMark(c.Extensions), &kubeconfig.Mark{})
	w.number(uint64(foreign))
	w.text(c.Cluster, c.AuthInfo, c.Namespace, m.Provider, m.Scope, m.ID, m.Identity)
	w.pairs(m.Facts)
	w.pairs(m.Tags)
}

func decodeContext(name string, r reader, file string) Entry {
	e := Entry{Extended: r.number() > 0}
	e.Name, e.File = name, file
	for _, field := range []*string{&e.Cluster, &e.User, &e.Namespace, &e.Provider, &e.Scope, &e.ID, &e.Identity} {
		*field = r.text()
	}
	e.Facts, e.Tags = r.pairs(), r.pairs()
	return e
}

func encodeCluster(w *writer, c *api.Cluster, mark *kubeconfig.Mark) {
	w.text(secret.URL(c.Server), kubeconfig.Fingerprint(c, mark))
	w.time(kubeconfig.CAExpiry(c.CertificateAuthorityData))
}

func (e *Entry) decodeCluster(r reader) {
	e.Server, e.Fingerprint, e.CAExpiry = r.text(), r.text(), r.time()
}

func encodeUser(w *writer, _ string, u *api.AuthInfo) {
	w.text(kubeconfig.Auth(u), kubeconfig.Subcluster(u))
	w.time(kubeconfig.ClientCertExpiry(u))
}

func (e *Entry) decodeUser(r reader) {
	e.Auth, e.Subcluster, e.CertExpiry = r.text(), r.text(), r.time()
}

func (w *writer) time(t time.Time) { w.number(uint64(max(t.Unix(), 0))) }

func (r *reader) time() time.Time {
	if seconds := r.number(); seconds > 0 {
		return time.Unix(int64(seconds), 0).UTC()
	}
	return time.Time{}
}
