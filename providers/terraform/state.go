package terraform

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
	"kcm/providers/internal/input"
)

// A state is the clusters of a state, from either form.
type state struct {
	lineage   string
	instances []instance
	// blank is set for "show -json" output that may stand for no state at all.
	blank bool
}

// maxElements is far more than a real state of the largest size has.
const maxElements = 10_000_000

// An instance is one object of a cluster resource or data source.
type instance struct {
	kind, address string
	dataSource    bool
	attributes    json.RawMessage
}

// document has the fields of a raw state, of "show -json", and of files that can
// be mistaken for them.
type document struct {
	Version   int
	Lineage   string
	Resources []resource

	FormatVersion string `json:"format_version"`
	Values        *struct {
		RootModule *module `json:"root_module"`
	}

	EncryptedData present `json:"encrypted_data"`
	PlannedValues present `json:"planned_values"`
	Backend       present
}

// present records that a key is there, without keeping its value.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

type module struct {
	Resources    []resource
	ChildModules []module `json:"child_modules"`
}

// A resource is left empty unless it is a cluster, which keeps a large state small.
type resource struct{ instances []instance }

func (r *resource) UnmarshalJSON(data []byte) error {
	var head struct{ Type string }
	if err := json.Unmarshal(data, &head); err != nil || !isCluster(head.Type) {
		return err
	}
	var both struct {
		Mode, Module, Name string
		Instances          []struct {
			IndexKey   json.RawMessage `json:"index_key"`
			Deposed    string
			Attributes json.RawMessage
		}

		Address    string
		DeposedKey string `json:"deposed_key"`
		Values     json.RawMessage
	}
	if err := json.Unmarshal(data, &both); err != nil {
		return err
	}
	// A deposed object has been replaced, and only waits to be destroyed.
	if both.Instances == nil && both.DeposedKey == "" {
		r.instances = []instance{{head.Type, both.Address, both.Mode == "data", both.Values}}
	}
	prefix := both.Module + "."
	if both.Mode == "data" {
		prefix += "data."
	}
	for _, i := range both.Instances {
		address := strings.TrimPrefix(prefix+head.Type+"."+both.Name, ".")
		if i.IndexKey != nil {
			address += "[" + string(i.IndexKey) + "]"
		}
		if i.Deposed == "" {
			r.instances = append(r.instances, instance{head.Type, address, both.Mode == "data", i.Attributes})
		}
	}
	return nil
}

func (m *module) collect(s *state) {
	for _, r := range m.Resources {
		s.instances = append(s.instances, r.instances...)
	}
	for i := range m.ChildModules {
		m.ChildModules[i].collect(s)
	}
}

// parse refuses whatever is not plainly a state, which would otherwise read as one
// without clusters.
func parse(name string, data []byte) (*state, error) {
	const (
		pullIt = `give the output of "tofu state pull" or "terraform state pull"`
		useDir = `run "kcm sync terraform DIR", which lets Terraform read the state`
	)
	refuse := func(remedy, format string, args ...any) (*state, error) {
		return nil, hint.With(fmt.Errorf("%s %s", name, fmt.Sprintf(format, args...)), "%s", remedy)
	}
	if data = decode.Text(data); len(bytes.TrimSpace(data)) == 0 {
		return refuse(pullIt+"; they print nothing if the workspace has no state", "is empty")
	}
	if input.Elements(data) > maxElements {
		return refuse("check that this is the state you meant", "has more than 10 million array elements")
	}
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		return refuse(pullIt, "is not a Terraform state: %s", input.JSONFault(data, err))
	}
	s, shown := &state{lineage: doc.Lineage}, doc.FormatVersion != ""
	switch {
	case bool(doc.EncryptedData):
		return refuse(useDir, "is encrypted")
	case bool(doc.PlannedValues):
		return refuse(pullIt, "is a plan, not a state")
	case bool(doc.Backend) && doc.Resources == nil:
		return refuse(useDir, "holds a backend's settings, not a state")
	case shown && !strings.HasPrefix(doc.FormatVersion, "1.") && !strings.HasPrefix(doc.FormatVersion, "0."):
		return refuse(pullIt, "has format_version %q, which kcm does not know", doc.FormatVersion)
	case shown && doc.Values != nil && doc.Values.RootModule != nil:
		doc.Values.RootModule.collect(s)
	case shown && onlyVersions(data):
		s.blank = true
	case doc.Version != 0 && doc.Version != 4 && doc.Lineage != "":
		return refuse(useDir, "is a state of version %d, and kcm reads version 4", doc.Version)
	case doc.Version == 4 && doc.Resources != nil:
		if doc.Lineage == "" && len(doc.Resources) == 0 {
			return refuse("check the workspace, or apply first", "has never been written")
		}
		(&module{Resources: doc.Resources}).collect(s)
	default:
		return refuse(pullIt, "is not a Terraform state")
	}
	// Where a data source repeats a resource, the resource gives the values.
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(s.instances, func(a, b instance) int { return rank[a.dataSource] - rank[b.dataSource] })
	return s, nil
}

// onlyVersions tells an empty "show -json" from other commands' JSON.
func onlyVersions(data []byte) bool {
	if len(data) > 1<<10 {
		return false
	}
	var keys map[string]present
	err := json.Unmarshal(data, &keys)
	delete(keys, "terraform_version")
	return err == nil && len(keys) == 1
}
