package kubeconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"
)

// MarkName is the name of the extension that holds a [Mark].
const MarkName = "kcm"

// A Mark says that kcm wrote an entry, for which cluster, and what it wrote.
type Mark struct {
	// Version is that of the form that the mark was read from.
	Version         int
	ID, Identity    string
	Provider, Scope string
	// Also lists further sources of a context, each as "PROVIDER SCOPE".
	Also        []string
	Facts, Tags Pairs
	Hashes      map[string]string
	// Cluster and User are set on a context's mark that speaks for those entries too.
	Cluster, User Claim `json:"-"`
}

// ReadMark returns the mark that an entry itself carries, or nil. An entry whose mark is
// damaged, or comes from a newer kcm, counts as someone else's. Most synced clusters and
// users carry none: see [EntryMarks].
func ReadMark(extensions map[string]runtime.Object) *Mark {
	raw, ok := extensions[MarkName].(*runtime.Unknown)
	if !ok {
		return nil
	}
	return decodeMark(raw.Raw)
}

// Write puts the mark among an entry's extensions. It replaces the map, which a
// shallow copy of the entry may share.
func (m Mark) Write(extensions *map[string]runtime.Object) {
	all := map[string]runtime.Object{}
	maps.Copy(all, *extensions)
	all[MarkName] = &runtime.Unknown{Raw: m.encode(), ContentType: runtime.ContentTypeJSON}
	*extensions = all
}

// Sources returns every source of the entry, each as "PROVIDER SCOPE".
func (m *Mark) Sources() []string {
	return append([]string{m.Provider + " " + m.Scope}, m.Also...)
}

// SetSources is the reverse of Sources. There must be at least one.
func (m *Mark) SetSources(sources []string) {
	m.Provider, m.Scope, _ = strings.Cut(sources[0], " ")
	m.Also = sources[1:]
}

// UnitHash returns what a mark holds for a unit with these values, or "" if none is set.
func UnitHash(values ...string) string {
	if !slices.ContainsFunc(values, func(v string) bool { return v != "" }) {
		return ""
	}
	h := sha256.New()
	for _, v := range values {
		fmt.Fprintf(h, "%d:%s", len(v), v)
	}
	// The letter keeps every YAML writer from taking the hash for a number.
	return "h" + hex.EncodeToString(h.Sum(nil)[:5])
}

// RemoveMarks takes kcm's mark from every entry.
func RemoveMarks(config *api.Config) {
	for _, c := range config.Clusters {
		delete(c.Extensions, MarkName)
	}
	for _, u := range config.AuthInfos {
		delete(u.Extensions, MarkName)
	}
	for _, c := range config.Contexts {
		delete(c.Extensions, MarkName)
	}
}
