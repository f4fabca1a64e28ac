package kubeconfig

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Version 1 of a mark is a mapping with the fields of [Mark]. Version 2 is one string,
// because a client's time goes by the number of YAML values that it parses:
//
//	v2: ID;IDENTITY;SOURCES;FACTS;TAGS;HASHES;CLUSTER;HASHES;USER;HASHES
//
// A list is KEY=VALUE,KEY=VALUE. Text is escaped as in a URL, so the string is ASCII
// without a space, which no YAML writer folds or takes for another type. It lies in a
// mapping because the kubeconfig's schema makes an extension an object.
const (
	markVersion = 2
	markFields  = 10
)

func (m Mark) encode() []byte {
	var sources []string
	if m.Provider != "" {
		for _, source := range m.Sources() {
			provider, scope, _ := strings.Cut(source, " ")
			sources = append(sources, encodePair(provider, scope))
		}
	}
	fields := [markFields]string{
		escape(m.ID), escape(m.Identity), strings.Join(sources, ","), encodeList(m.Facts), encodeList(m.Tags), encodeList(m.Hashes),
		m.Cluster.Name, encodeList(m.Cluster.Hashes), m.User.Name, encodeList(m.User.Hashes),
	}
	raw, _ := json.Marshal(map[string]string{"v2": strings.Join(fields[:], ";")}) // a string always encodes
	return raw
}

func escape(s string) string { return strings.ReplaceAll(url.PathEscape(s), "%2F", "/") }

func encodePair(key, value string) string {
	return strings.ReplaceAll(escape(key), "=", "%3D") + "=" + escape(value)
}

func encodeList(pairs map[string]string) string {
	list := make([]string, 0, len(pairs))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		list = append(list, encodePair(key, pairs[key]))
	}
	return strings.Join(list, ",")
}

// decodeMark returns nil for what is not a whole mark of a known version.
func decodeMark(raw []byte) *Mark {
	var stored struct {
		Mark
		V2 string
	}
	m := &stored.Mark
	if json.Unmarshal(raw, &stored) != nil {
		return nil
	}
	if m.Version != 1 {
		m = decodeVersion2(stored.V2)
	}
	if m == nil || m.ID == "" {
		return nil
	}
	return m
}

func decodeVersion2(s string) *Mark {
	f := strings.Split(s, ";")
	if len(f) != markFields {
		return nil
	}
	var d markDecoder
	m := &Mark{
		Version: markVersion, ID: d.text(f[0]), Identity: d.text(f[1]), Facts: d.list(f[3]), Tags: d.list(f[4]), Hashes: d.list(f[5]),
		Cluster: Claim{f[6], d.list(f[7])}, User: Claim{f[8], d.list(f[9])},
	}
	if f[2] != "" {
		var sources []string
		for pair := range strings.SplitSeq(f[2], ",") {
			provider, scope := d.pair(pair)
			sources = append(sources, provider+" "+scope)
		}
		m.SetSources(sources)
	}
	if d.damaged {
		return nil
	}
	return m
}

type markDecoder struct{ damaged bool }

func (d *markDecoder) text(s string) string {
	s, err := url.PathUnescape(s)
	d.damaged = d.damaged || err != nil
	return s
}

func (d *markDecoder) pair(s string) (key, value string) {
	key, value, found := strings.Cut(s, "=")
	d.damaged = d.damaged || !found
	return d.text(key), d.text(value)
}

func (d *markDecoder) list(s string) map[string]string {
	if s == "" {
		return nil
	}
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(s, ",") {
		key, value := d.pair(pair)
		pairs[key] = value
	}
	return pairs
}

// Pairs is a map that version 1 stores as a list of "key=value".
type Pairs map[string]string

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
