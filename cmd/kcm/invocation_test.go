package main

import (
	"testing"

	"kcm/internal/guard/gate"
	"kcm/internal/guard/gate/ready"
	"kcm/internal/terminal/pin"
	"kcm/internal/testing/testenv"
)

func TestInsideARestrictedCommandOnlyTheGatesPluginMayLogIn(t *testing.T) {
	testenv.New(t).Apply(t)
	if _, err := gate.LoadIdentity(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Setenv(pin.RestrictedVariable, "confined")
	for pass, want := range map[string]bool{"": false, "a guess": false, ready.Pass(): true} {
		t.Setenv(ready.PassVariable, pass)
		for _, name := range []string{"kcm token eks", "kcm token vault", "kcm tunnel connect"} {
			if err := checkCommand(name, ""); (err == nil) != want {
				t.Errorf("%s with the pass %q: %v", name, pass, err)
			}
		}
	}
}
