package pin

import (
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/index"
)

// RealUser returns the user entry that the real files give a context, or nil. It
// parses that context alone, from the text that pins are made of.
func RealUser(view index.View, context string) (*api.AuthInfo, error) {
	all, err := loadText(view, Detours{})
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.Load(all.entries.only([]string{context}))
	if err != nil || config.Contexts[context] == nil {
		return nil, err
	}
	return config.AuthInfos[config.Contexts[context].AuthInfo], nil
}
