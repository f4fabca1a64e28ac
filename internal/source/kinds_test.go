package source

import (
	"reflect"
	"strings"
	"testing"

	"kcm/internal/settings"
	"kcm/internal/testing/testenv"
	"kcm/internal/text/hint"
)

func TestEveryKeyHasOneMeaning(t *testing.T) {
	keys := settings.Keys(reflect.TypeFor[settings.Source]())
	for _, kind := range append(BuiltIn(), Plugin("lab")) {
		for _, o := range kind.Options {
			if field := keys[o.Key]; field.Name != "" {
				t.Errorf("%s: %q is a key of every source", kind.Name, o.Key)
			} else if field.Type != reflect.TypeOf(o.Value).Elem() {
				t.Errorf("%s: %q is a %v for another provider", kind.Name, o.Key, field.Type)
			}
		}
	}
}

func TestAKeyOfAnotherProviderFailsItsSource(t *testing.T) {
	env := testenv.New(t)
	env.Set("KCM_CONFIG", env.Write(t, "settings.yaml", `sources:
  wrong: {provider: gke, profiles: [dev]}
  unset: {provider: gke, allProfiles: false, profiles: null}
`))
	env.Apply(t)
	all, err := settings.Load()
	if err != nil {
		t.Fatal(err)
	}
	if err := NewJob("unset", all.Sources["unset"], Environment{}).Err; err != nil {
		t.Error(err)
	}
	err = NewJob("wrong", all.Sources["wrong"], Environment{}).Err
	if err == nil || err.Error() != `"profiles" is for eks and terraform, not for gke` || !strings.Contains(hint.Of(err), "remove") {
		t.Errorf("got %v", err)
	}
}
