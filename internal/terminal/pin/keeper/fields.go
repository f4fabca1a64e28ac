package keeper

import (
	"bytes"
	"encoding/json"
	"reflect"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
)

// mergeFields returns real with each field that differs between base and now. It reports
// whether real has changed one of those too; nowWins then says whose value is taken.
func mergeFields[T any](base, now, real *T, nowWins bool) (merged *T, conflict bool) {
	f := fieldMerge{nowWins: nowWins}
	return f.merge(reflect.ValueOf(base), reflect.ValueOf(now), reflect.ValueOf(real)).Interface().(*T), f.conflict
}

type fieldMerge struct{ nowWins, conflict bool }

// merge takes an invalid value for a key that a map lacks.
func (f *fieldMerge) merge(base, now, real reflect.Value) reflect.Value {
	switch {
	case sameValue(base, now) || sameValue(now, real):
		return real
	case sameProgram(base, now) && sameProgram(now, real):
		merged := reflect.New(real.Elem().Type())
		for i := range merged.Elem().NumField() {
			merged.Elem().Field(i).Set(f.merge(base.Elem().Field(i), now.Elem().Field(i), real.Elem().Field(i)))
		}
		return merged
	case now.IsValid() && now.Kind() == reflect.Map:
		merged := reflect.MakeMap(now.Type())
		for _, key := range append(now.MapKeys(), real.MapKeys()...) {
			merged.SetMapIndex(key, f.merge(base.MapIndex(key), now.MapIndex(key), real.MapIndex(key)))
		}
		return merged
	case sameValue(base, real):
		return now
	}
	if f.conflict = true; f.nowWins {
		return now
	}
	return real
}

// sameProgram reports whether two values are structs whose fields can be mixed: entries,
// or the settings of one plugin or auth-provider.
func sameProgram(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Kind() != reflect.Pointer || a.IsNil() || b.IsNil() {
		return false
	}
	switch first := a.Interface().(type) {
	case *api.ExecConfig:
		return first.Command == b.Interface().(*api.ExecConfig).Command
	case *api.AuthProviderConfig:
		return first.Name == b.Interface().(*api.AuthProviderConfig).Name
	}
	return true
}

func sameValue(a, b reflect.Value) bool { return bytes.Equal(encodeValue(a), encodeValue(b)) }

// encodeValue gives one form to values that kubectl takes alike, such as an empty list and a missing one.
func encodeValue(v reflect.Value) []byte {
	if !v.IsValid() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0 {
		return nil
	}
	data, _ := json.Marshal(v.Interface()) // what clientcmd has decoded can be encoded
	return bytes.ReplaceAll(data, []byte(`":[]`), []byte(`":null`))
}

// A list is one of a kubeconfig's three kinds of entry.
type list[T any] struct {
	kind string
	of   func(*api.Config) map[string]*T
}

var (
	contexts = list[api.Context]{"context", func(c *api.Config) map[string]*api.Context { return c.Contexts }}
	clusters = list[api.Cluster]{"cluster", func(c *api.Config) map[string]*api.Cluster { return c.Clusters }}
	users    = list[api.AuthInfo]{"user", func(c *api.Config) map[string]*api.AuthInfo { return c.AuthInfos }}
)

// same compares two entries without their marks.
func (l list[T]) same(a, b *T) bool {
	if a == nil || b == nil || reflect.DeepEqual(a, b) {
		return (a == nil) == (b == nil)
	}
	return sameValue(l.unmarked(a), l.unmarked(b))
}

func (list[T]) unmarked(entry *T) reflect.Value {
	copied := reflect.ValueOf(new(*entry))
	field := copied.Elem().FieldByName("Extensions")
	others := reflect.MakeMap(field.Type())
	for key, value := range field.Seq2() {
		if key.String() != kubeconfig.MarkName {
			others.SetMapIndex(key, value)
		}
	}
	field.Set(others)
	return copied
}

// file returns the real file that holds an entry.
func (list[T]) file(entry *T) string {
	return reflect.ValueOf(entry).Elem().FieldByName("LocationOfOrigin").String()
}
