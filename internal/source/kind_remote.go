package source

import (
	"cmp"
	"os"
	"path/filepath"

	"kcm/internal/cluster/rancherlogin"
	"kcm/internal/cluster/vaultapi"
	"kcm/internal/host/xdg"
	"kcm/internal/settings"
	"kcm/providers"
	"kcm/providers/capi"
	"kcm/providers/rancher"
	"kcm/providers/vault"
)

func capiKind() Kind {
	p := &capi.Provider{}
	return Kind{
		Name: "capi", Usage: "find the workload clusters of a Cluster API management cluster",
		Description: "It reads each Cluster's kubeconfig Secret through a context that you already have.",
		Examples:    "kcm sync capi --context management --prune\nkcm sync capi --context management --cluster-namespace shop",
		Options: []Option{
			option(&p.Context, "context", "context", "reach the management cluster through this `CONTEXT`"),
			option(&p.Namespaces, "clusterNamespaces", "cluster-namespace", "search only the management cluster's namespace of this `NAME`"),
		},
		build: func(_ settings.Source, in Environment) (providers.Provider, error) {
			p.Files = in.Targets
			return p, nil
		},
	}
}

func vaultKind() Kind {
	p := &vault.Provider{}
	return Kind{
		Name: "vault", Usage: "find kubeconfigs in Vault or OpenBao", ArgsUsage: "MOUNT/PATH...",
		Description: `It uses your existing "vault login". The credentials stay in Vault, and are fetched
			whenever kubectl needs one.`,
		Examples: "kcm sync vault secret/clusters --prune --save vault\nkcm sync vault kv/k8s --field admin.conf",
		Options: []Option{
			option(&p.Paths, "paths", "", "folders or secrets, each beginning with its mount"),
			option(&p.Field, "field", "field", "take the kubeconfig from the field of this `NAME`; kubeconfig or config by default"),
			option(&p.Address, "address", "address", "use the server at this `URL`; VAULT_ADDR by default"),
			option(&p.Namespace, "vaultNamespace", "vault-namespace", "use Vault's namespace of this `NAME`; VAULT_NAMESPACE by default"),
			caCertOption(&p.CACert),
		},
		build: func(_ settings.Source, in Environment) (providers.Provider, error) {
			p.Command, p.Known, p.MayBeMistyped = in.Command, in.Known, in.typed
			return p, nil
		},
		resolve: func(Environment) error {
			server, err := vaultapi.Server{Address: p.Address, Namespace: p.Namespace, CACert: p.CACert}.WithDefaults()
			// A slash is the root namespace, which another terminal's variable cannot replace.
			p.Address, p.Namespace, p.CACert = server.Address, cmp.Or(server.Namespace, "/"), server.CACert
			return err
		},
	}
}

func rancherKind() Kind {
	p := &rancher.Provider{}
	return Kind{
		Name: "rancher", Usage: "find the clusters of a Rancher server",
		Description: `It uses your existing "rancher login", or a URL and an API key. The contexts present
			that same key, so no token is made.`,
		Examples: "kcm sync rancher --prune\nkcm sync rancher --url https://rancher.example.com --token-file ~/.rancher-key",
		Options: []Option{
			option(&p.URL, "url", "url", "use the server at this `URL`; RANCHER_URL or the Rancher CLI's by default"),
			option(&p.TokenFile, "tokenFile", "token-file", "read the API key from this `FILE`; RANCHER_TOKEN or the Rancher CLI's by default"),
			option(&p.ConfigDir, "configDir", "config-dir", "look for the Rancher CLI's login in this `DIR`; RANCHER_CONFIG_DIR by default"),
			caCertOption(&p.CACert),
		},
		build: func(_ settings.Source, in Environment) (providers.Provider, error) {
			p.Command = in.Command
			return p, expandPaths(&p.TokenFile, &p.ConfigDir, &p.CACert)
		},
		resolve: func(Environment) error {
			p.ConfigDir = cmp.Or(p.ConfigDir, os.Getenv("RANCHER_CONFIG_DIR"))
			if err := expandPaths(&p.TokenFile, &p.ConfigDir, &p.CACert); err != nil {
				return err
			}
			var err error
			p.URL, err = rancherlogin.Login{URL: p.URL, ConfigDir: p.ConfigDir}.Address()
			return err
		},
	}
}

func caCertOption(value *string) Option {
	return option(value, "caCert", "ca-cert", "trust the certificate authorities in this `FILE`")
}

// expandPaths makes absolute those paths that are not empty.
func expandPaths(paths ...*string) error {
	for _, path := range paths {
		if *path == "" {
			continue
		}
		absolute, err := filepath.Abs(xdg.ExpandHome(*path))
		if err != nil {
			return err
		}
		*path = absolute
	}
	return nil
}
