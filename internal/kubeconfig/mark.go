package kubeconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"
)

const (
	// MarkName is the name of the extension that holds a [Mark].
	MarkName    = "kcm"
	markVersion = 1
)

// A Mark says that kcm wrote an entry, for which cluster, and what it wrote.
// The fields are in the order in which kubectl writes them back.
type Mark struct {
	// Also lists further sources of a context, each as "PROVIDER SCOPE".
	Also     []string          `json:"also,omitempty"`
	Facts    Pairs             `json:"facts,omitempty"`
	Hashes   map[string]string `json:"hashes,omitempty"`
	ID       string            `json:"id"`
	Identity string            `json:"identity,omitempty"`
	Provider string            `json:"provider"`
	Scope    string            `json:"scope"`
	Tags     Pairs             `json:"tags,omitempty"`
	Version  int               `json:"version"`
}

// ReadMark returns an entry's mark, or nil. An entry whose mark is damaged, or
// comes from a newer kcm, counts as someone else's.
func ReadMark(extensions map[string]runtime.Object) *Mark {
	raw, ok := extensions[MarkName].(*runtime.Unknown)
	var m Mark
	if !ok || json.Unmarshal(raw.Raw, &m) != nil || m.Version != markVersion || m.ID == "" {
		return nil
	}
	return &m
}

// Write puts the mark among an entry's extensions.
func (m Mark) Write(extensions *map[string]runtime.Object) {
	m.Version = markVersion
	raw, _ := json.Marshal(m) // strings and maps of strings always encode
	if *extensions == nil {
		*extensions = map[string]runtime.Object{}
	}
	(*extensions)[MarkName] = &runtime.Unknown{Raw: raw, ContentType: runtime.ContentTypeJSON}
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

// Pairs is a map that is stored as a list of "key=value". The AWS CLI drops the
// quotes from "yes" and "on" when it rewrites a file, which would turn a tag of
// that name or value into a boolean.
type Pairs map[string]string

// MarshalJSON implements [json.Marshaler].
func (p Pairs) MarshalJSON() ([]byte, error) {
	list := make([]string, 0, len(p))
	for _, key := range slices.Sorted(maps.Keys(p)) {
		list = append(list, strings.ReplaceAll(strings.ReplaceAll(key, "%", "%25"), "=", "%3D")+"="+p[key])
	}
	return json.Marshal(list)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Pairs) UnmarshalJSON(data []byte) error {
	var list []string
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	*p = make(Pairs, len(list))
	for _, pair := range list {
		key, value, _ := strings.Cut(pair, "=")
		(*p)[strings.ReplaceAll(strings.ReplaceAll(key, "%3D", "="), "%25", "%")] = value
	}
	return nil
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
