package kubeapi

import (
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

// Connect returns a client for one context of a config whose paths are absolute.
// It makes no call.
func Connect(config *api.Config, name string) (*Client, error) {
	rest, err := clientcmd.NewNonInteractiveClientConfig(*config, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, hint.With(fmt.Errorf("%w: %s", ErrConfig, secret.Text(err.Error())), `run "kcm doctor"`)
	}
	return &Client{Config: rest}, nil
}
