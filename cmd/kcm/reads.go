package main

import (
	"cmp"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard/gate"
	"kcm/internal/terminal"
)

// allowReads prepares config for kcm's own reads, and returns why some contexts may not be read.
func allowReads(t *terminal.Terminal, config *api.Config, unlocked bool) (map[string]error, error) {
	g, err := t.Guard()
	if err != nil {
		return nil, err
	}
	caller := t.Pin.Caller()
	return gate.AllowOwnReads(config, g, caller, unlocked)
}

// configForReads returns the real entries, unless one of some contexts may not be read.
func configForReads(t *terminal.Terminal, unlocked bool, names ...string) (*api.Config, error) {
	config, err := t.Config()
	if err != nil {
		return nil, err
	}
	refused, err := allowReads(t, config, unlocked)
	for _, name := range names {
		err = cmp.Or(err, refused[name])
	}
	return config, err
}
