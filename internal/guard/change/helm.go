package change

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"kcm/internal/text"
)

const (
	releasePrefix = "sh.helm.release.v1."
	// maxRelease is far more than helm can pack into one Secret.
	maxRelease = 64 << 20
)

// A Release is one revision of a helm release.
type Release struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Revision  int    `json:"revision"`
}

// ReleaseOf returns the revision whose record an object is, or nil.
func ReleaseOf(ref Ref) *Release {
	rest, isRecord := strings.CutPrefix(ref.Name, releasePrefix)
	at := strings.LastIndex(rest, ".v")
	if !isRecord || at < 0 || !ref.Is("secrets") && !ref.Is("configmaps") {
		return nil
	}
	revision, err := strconv.Atoi(rest[at+len(".v"):])
	if err != nil {
		return nil
	}
	return &Release{ref.Namespace, rest[:at], revision}
}

// HasRecord reports whether an object is helm's record of any revision of r, which may be nil.
func (r *Release) HasRecord(ref Ref) bool {
	other := ReleaseOf(ref)
	return r != nil && other != nil && r.Namespace == other.Namespace && r.Name == other.Name
}

func (r Release) String() string { return "helm release " + r.Namespace + "/" + r.Name }

// releaseChange says what helm is about to do, from the record that it writes first.
func (api API) releaseChange(ctx context.Context, ref Ref, r Release, record Object) (verb string, lines []string, ok bool) {
	verb, ok = map[string]string{
		"pending-install": "install", "pending-upgrade": "upgrade", "pending-rollback": "roll back", "uninstalling": "uninstall",
	}[record.Text("metadata", "labels", "status")]
	after := manifestIn(ref, record)
	if !ok || after == nil {
		return "", nil, false
	}
	var before map[string]Object
	if verb == "uninstall" {
		before, after = after, nil
	} else if verb != "install" {
		ref.Name = fmt.Sprintf("%s%s.v%d", releasePrefix, r.Name, r.Revision-1)
		earlier, _ := api.Get(ctx, ref) // without it, every object counts as new
		before = manifestIn(ref, earlier)
	}
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	var edits []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch was, now := before[name], after[name]; {
		case was == nil:
			lines = append(lines, "+ "+name)
		case now == nil:
			lines = append(lines, "- "+name)
		case !reflect.DeepEqual(was, now):
			edits = append(append(edits, "~ "+name), Diff(Ref{Resource: strings.ToLower(now.Text("kind")) + "s"}, was, now)...)
		}
	}
	lines = append(lines, edits...)
	if len(lines) == 0 {
		lines = []string{"  no object of the release changes"}
	}
	return verb, lines, true
}

// manifestIn returns each object of a release by its kind and name, or nil if the record cannot be read.
func manifestIn(ref Ref, record Object) map[string]Object {
	packed := base64.NewDecoder(base64.StdEncoding, strings.NewReader(record.Text("data", "release")))
	if ref.Is("secrets") {
		packed = base64.NewDecoder(base64.StdEncoding, packed)
	}
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil
	}
	var release struct{ Manifest string }
	if json.NewDecoder(io.LimitReader(unpacked, maxRelease)).Decode(&release) != nil {
		return nil
	}
	objects := map[string]Object{}
	for document := range bytes.SplitSeq([]byte("\n"+release.Manifest), []byte("\n---")) {
		content, err := yaml.YAMLToJSON(document)
		if o := Decode(content); err == nil && o.Text("kind") != "" {
			objects[text.Safe(strings.ToLower(o.Text("kind"))+" "+o.Text("metadata", "name"))] = o
		}
	}
	return objects
}
