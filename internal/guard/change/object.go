// Package change describes what a write does to the objects of a cluster, for a person
// who must judge it and for the journal. What it shows or hands on holds no Secret's value.
package change

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// A Ref addresses an object, a part of one, or without a name a collection.
type Ref struct {
	Group       string `json:"group,omitempty"`
	Version     string `json:"version,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Name        string `json:"name,omitempty"`
	Subresource string `json:"subresource,omitempty"`
}

// Path returns the address on the API server, unescaped.
func (r Ref) Path() string {
	root := "/api"
	if r.Group != "" {
		root = "/apis/" + r.Group
	}
	if r.Namespace != "" {
		return path.Join(root, r.Version, "namespaces", r.Namespace, r.Resource, r.Name, r.Subresource)
	}
	return path.Join(root, r.Version, r.Resource, r.Name, r.Subresource)
}

// Is reports whether r is of a resource, given as "pods" or "deployments.apps".
func (r Ref) Is(resource string) bool {
	return strings.TrimSuffix(r.Resource+"."+r.Group, ".") == resource
}

// String describes r as in "deployment shop/web".
func (r Ref) String() string {
	if r.Name == "" && r.Namespace == "" {
		return r.Resource
	} else if r.Name == "" {
		return r.Resource + " in " + r.Namespace
	}
	described := singular(r.Resource) + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
	// A change of scale is one of the object, as far as a person is concerned.
	if r.Subresource != "" && r.Subresource != "scale" {
		described += " (" + r.Subresource + ")"
	}
	return described
}

func singular(resource string) string {
	for _, ending := range [][2]string{{"endpoints", "endpoints"}, {"ies", "y"}, {"sses", "ss"}, {"uses", "us"}, {"ches", "ch"}, {"xes", "x"}, {"s", ""}} {
		if stem, ok := strings.CutSuffix(resource, ending[0]); ok {
			return stem + ending[1]
		}
	}
	return resource
}

// An Object is an API object of any kind, as JSON has it. A nil one does not exist.
type Object map[string]any

// Decode reads an object. It returns nil for anything else, such as a status or a table.
func Decode(data []byte) Object {
	var o Object
	in := json.NewDecoder(bytes.NewReader(data))
	if in.UseNumber(); in.Decode(&o) != nil || o.Text("apiVersion") == "v1" && o.Text("kind") == "Status" || strings.HasPrefix(o.Text("apiVersion"), "meta.k8s.io/") {
		return nil
	}
	return o
}

// UnmarshalJSON keeps large numbers exact.
func (o *Object) UnmarshalJSON(data []byte) error {
	in := json.NewDecoder(bytes.NewReader(data))
	in.UseNumber()
	return in.Decode((*map[string]any)(o))
}

// Text returns the string at a path of keys, or "".
func (o Object) Text(keys ...string) string {
	value, _, _ := unstructured.NestedString(o, keys...)
	return value
}

// At returns the mapping at a path of keys, or nil.
func (o Object) At(keys ...string) Object {
	value, _, _ := unstructured.NestedFieldNoCopy(o, keys...)
	mapping, _ := value.(map[string]any)
	return mapping
}

// List returns the mappings in the list at a path of keys.
func (o Object) List(keys ...string) []Object {
	value, _, _ := unstructured.NestedFieldNoCopy(o, keys...)
	items, _ := value.([]any)
	var all []Object
	for _, item := range items {
		if mapping, ok := item.(map[string]any); ok {
			all = append(all, mapping)
		}
	}
	return all
}

// Without returns a copy of o that lacks some paths of keys.
func (o Object) Without(paths ...[]string) Object {
	if o == nil {
		return nil
	}
	copied := Object(runtime.DeepCopyJSON(o))
	for _, keys := range paths {
		unstructured.RemoveNestedField(copied, keys...)
	}
	if metadata := copied.At("metadata"); len(metadata.At("annotations")) == 0 {
		delete(metadata, "annotations")
	}
	return copied
}

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Content returns what people and their tools have put in an object, without the
// server's bookkeeping. The status counts only for a write to that.
func (o Object) Content(ref Ref) Object {
	paths := [][]string{{"metadata", "annotations", "deployment.kubernetes.io/revision"}}
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		paths = append(paths, []string{"metadata", key})
	}
	if ref.Subresource != "status" {
		paths = append(paths, []string{"status"})
	}
	return o.Without(paths...)
}

// HoldsSecrets reports whether an object's values must never be shown or stored.
func HoldsSecrets(ref Ref, o Object) bool {
	// helm can keep a release, with the Secrets of its manifest, in a ConfigMap.
	return strings.EqualFold(ref.Resource, "secrets") || o.Text("metadata", "labels", "owner") == "helm" && ref.Is("configmaps")
}

// Hide returns the two states of an object without a Secret's values. A value that differs is marked as new.
func Hide(ref Ref, before, after Object) (Object, Object) {
	if !HoldsSecrets(ref, before) && !HoldsSecrets(ref, after) {
		return before, after
	}
	hide := func(o, other Object) Object {
		hidden := o.Without()
		// Tools copy a whole Secret into its annotations, under names of their own.
		for _, keys := range [][]string{{"data"}, {"stringData"}, {"binaryData"}, {"metadata", "annotations"}} {
			values := hidden.At(keys...)
			for key, value := range maps.Clone(values) {
				if values[key] = "(hidden)"; other.At(keys...)[key] != nil && !reflect.DeepEqual(value, other.At(keys...)[key]) {
					values[key] = "(hidden, new)"
				}
			}
		}
		return hidden
	}
	return hide(before, nil), hide(after, before)
}
