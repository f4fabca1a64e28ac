package main

import (
	"slices"
	"testing"
)

func TestCompletingInsideANameNeverWidensTheChoice(t *testing.T) {
	var got []string
	offerInside(func(word, _ string) { got = append(got, word) }, "prod", []string{"api.eu.prod", "api.us.prod", "api.us.dev"})
	// Without the empty one, bash would turn "prod" into "api.".
	if want := []string{"api.eu.prod", "api.us.prod", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
