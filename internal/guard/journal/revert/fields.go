package revert

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"kcm/internal/guard/change"
)

// The values here are of any JSON type, and nil for one that is absent.

// restore returns live with what differs between before and after put back. conflicts
// are the paths of the fields that no longer hold what the command wrote.
func restore(path string, before, after, live any) (restored any, conflicts []string) {
	switch {
	case equal(before, after) || equal(live, before):
		return live, nil
	case equal(live, after):
		return before, nil
	}
	was, wasOrder, okBefore := members(before)
	written, writtenOrder, okAfter := members(after)
	now, order, okLive := members(live)
	if !okBefore || !okAfter || !okLive || live == nil && after != nil && len(written) > 0 && before != nil {
		return live, []string{strings.TrimPrefix(path, ".")}
	}
	if slices.Equal(order, writtenOrder) {
		order = nil
	}
	var (
		mapping = map[string]any{}
		list    []any
	)
	for _, key := range slices.Concat(order, wasOrder, writtenOrder) {
		if _, done := mapping[key]; done {
			continue
		}
		value, found := restore(path+"."+key, was[key], written[key], now[key])
		if mapping[key], conflicts = value, append(conflicts, found...); value != nil {
			list = append(list, value)
		}
	}
	maps.DeleteFunc(mapping, func(_ string, value any) bool { return value == nil })
	switch {
	case len(list) == 0 && before == nil:
		return nil, conflicts
	case isList(before) || isList(after) || isList(live):
		return list, conflicts
	}
	return mapping, conflicts
}

func isList(value any) bool {
	_, ok := value.([]any)
	return ok
}

// members returns the fields of a mapping, or the items of a list by their names, with their order.
func members(value any) (byKey map[string]any, order []string, ok bool) {
	switch value := value.(type) {
	case nil:
		return nil, nil, true
	case map[string]any:
		return value, slices.Sorted(maps.Keys(value)), true
	case []any:
		byKey = map[string]any{}
		for _, item := range value {
			mapping, _ := item.(map[string]any)
			name := change.Object(mapping).Text("name")
			if name == "" || byKey[name] != nil {
				return nil, nil, false
			}
			byKey[name], order = item, append(order, name)
		}
		return byKey, order, true
	}
	return nil, nil, false
}

func equal(a, b any) bool { return reflect.DeepEqual(a, b) }

// controlPlane are the field managers that fill in an object by themselves.
var controlPlane = []string{"kube-controller-manager", "kube-scheduler", "kubelet", "kube-apiserver", "k3s"}

// editedSince returns the paths in which live differs from written, but for what the control plane has filled in.
func editedSince(ref change.Ref, written, live change.Object) []string {
	var filled []change.Object
	for _, entry := range live.List("metadata", "managedFields") {
		if slices.Contains(controlPlane, entry.Text("manager")) {
			filled = append(filled, entry.At("fieldsV1"))
		}
	}
	// The scheduler binds a pod without becoming the manager of that field.
	bound := []string{"spec", "nodeName"}
	return differences("", map[string]any(written.Content(ref).Without(bound)), map[string]any(live.Content(ref).Without(bound)), filled)
}

// differences takes filled as the sets of fields that the control plane has at this path.
func differences(path string, written, live any, filled []change.Object) (paths []string) {
	was, wasMapping := written.(map[string]any)
	now, isMapping := live.(map[string]any)
	switch {
	case equal(written, live):
		return nil
	case isMapping && (wasMapping || written == nil):
	case len(filled) > 0:
		return nil
	default:
		return []string{strings.TrimPrefix(path, ".")}
	}
	keys := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(now)))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		var within []change.Object
		for _, set := range filled {
			if inner := set.At("f:" + key); inner != nil {
				within = append(within, inner)
			}
		}
		paths = append(paths, differences(path+"."+key, was[key], now[key], within)...)
	}
	return paths
}
