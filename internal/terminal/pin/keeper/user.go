package keeper

import (
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/index"
	"kcm/internal/terminal/pin"
)

// RealUser returns the user entry that the real files give a context, or nil. It
// parses that context alone, from the text that pins are made of.
func RealUser(view index.View, context string) (*api.AuthInfo, error) {
	all, err := loadText(view, routes{})
	if err != nil {
		return nil, err
	}
	config, err := all.only(pin.Scope{Contexts: []string{context}}).parse()
	if err != nil || config.Contexts[context] == nil {
		return nil, err
	}
	return config.AuthInfos[config.Contexts[context].AuthInfo], nil
}
