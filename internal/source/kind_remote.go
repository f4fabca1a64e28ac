package source

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"kcm/internal/cluster/rancherlogin"
	"kcm/internal/cluster/vaultapi"
	"kcm/internal/host/credplugin"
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
		token: vaultToken(),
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

func vaultToken() *TokenCommand {
	return &TokenCommand{
		Usage: "print a credential that Vault or OpenBao keeps",
		Description: `Contexts from "kcm sync vault" run this command whenever kubectl needs their token or
			client certificate. It keeps nothing on disk.`,
		Examples: "kcm token vault --address https://vault.example.com --path secret/clusters/prod " +
			"--field kubeconfig --context default --server https://prod.example.com",
		Flags: []TokenFlag{
			{Name: "address", Usage: "the `URL` of Vault", Required: true},
			{Name: "vault-namespace", Usage: "the `NAME` of Vault's namespace"},
			{Name: "ca-cert", Usage: "trust the certificate authorities in this `FILE`"},
			{Name: "path", Usage: "the secret's `PATH`, beginning with its mount", Required: true},
			{Name: "field", Usage: "the `NAME` of the field that holds the kubeconfig", Required: true},
			{Name: "context", Usage: "the `NAME` of the context in that kubeconfig", Required: true},
			{Name: "server", Usage: "refuse unless that context leads to this `URL`", Required: true},
		},
		Request: func(flag func(string) string) TokenRequest {
			reference := vaultapi.Reference{
				Server: vaultapi.Server{Address: flag("address"), Namespace: flag("vault-namespace"), CACert: flag("ca-cert")},
				Path:   flag("path"), Field: flag("field"), Context: flag("context"), Cluster: flag("server"),
			}
			return TokenRequest{reference.Target(), reference.Fetch}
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
		token: rancherToken(),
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

func rancherToken() *TokenCommand {
	return &TokenCommand{
		Usage:       "print your API key for a Rancher server",
		Description: `Contexts from "kcm sync rancher" run this command, so they follow a new "rancher login".`,
		Examples:    "kcm token rancher --url https://rancher.example.com --cluster local",
		Flags: []TokenFlag{
			{Name: "url", Usage: "the `URL` of Rancher", Required: true},
			{Name: "cluster", Usage: "the `ID` of the cluster that the key is wanted for", Required: true},
			{Name: "token-file", Usage: "read the key from this `FILE`, and not from the Rancher CLI's login"},
			{Name: "config-dir", Usage: "look for the Rancher CLI's login in this `DIR`"},
		},
		Request: func(flag func(string) string) TokenRequest {
			login := rancherlogin.Login{URL: flag("url"), TokenFile: flag("token-file"), ConfigDir: flag("config-dir")}
			return TokenRequest{rancherlogin.Target(login.URL, flag("cluster")), func(context.Context) (credplugin.Credential, error) {
				token, err := login.StoredToken()
				return credplugin.Credential{Token: token}, err
			}}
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
