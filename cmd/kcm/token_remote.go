package main

import (
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/rancherlogin"
	"kcm/internal/cluster/vaultapi"
	"kcm/internal/host/credplugin"
	"kcm/internal/terminal"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// credentialLife is when a client that keeps running asks again, and so sees a new secret.
const credentialLife = 10 * time.Minute

func vaultTokenCommand() *cli.Command {
	return &cli.Command{
		Name: "vault", Usage: "print a credential that Vault or OpenBao keeps",
		Description: `Contexts from "kcm sync vault" run this command whenever kubectl needs their token or
			client certificate. It keeps nothing on disk.`,
		UsageText: "kcm token vault --address https://vault.example.com --path secret/clusters/prod " +
			"--field kubeconfig --context default --server https://prod.example.com",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "address", Usage: "the `URL` of Vault"},
			&cli.StringFlag{Name: "vault-namespace", Usage: "the `NAME` of Vault's namespace"},
			&cli.StringFlag{Name: "ca-cert", Usage: "trust the certificate authorities in this `FILE`"},
			&cli.StringFlag{Name: "path", Usage: "the secret's `PATH`, beginning with its mount"},
			&cli.StringFlag{Name: "field", Usage: "the `NAME` of the field that holds the kubeconfig"},
			&cli.StringFlag{Name: "context", Usage: "the `NAME` of the context in that kubeconfig"},
			&cli.StringFlag{Name: "server", Usage: "refuse unless that context leads to this `URL`"},
		},
		Action: action(func(c *invocation) error {
			if err := needFlags(c, "address", "path", "field", "context", "server"); err != nil {
				return err
			}
			reference := vaultapi.Reference{
				Server: vaultapi.Server{Address: c.String("address"), Namespace: c.String("vault-namespace"), CACert: c.String("ca-cert")},
				Path:   c.String("path"), Field: c.String("field"), Context: c.String("context"), Cluster: c.String("server"),
			}
			return printCredential(reference.Target(), func() (*api.AuthInfo, error) { return reference.Fetch(c.Context) })
		}),
	}
}

func rancherTokenCommand() *cli.Command {
	return &cli.Command{
		Name: "rancher", Usage: "print your API key for a Rancher server",
		Description: `Contexts from "kcm sync rancher" run this command, so they follow a new "rancher login".`,
		UsageText:   "kcm token rancher --url https://rancher.example.com --cluster local",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "url", Usage: "the `URL` of Rancher"},
			&cli.StringFlag{Name: "cluster", Usage: "the `ID` of the cluster that the key is wanted for"},
			&cli.StringFlag{Name: "token-file", Usage: "read the key from this `FILE`, and not from the Rancher CLI's login"},
			&cli.StringFlag{Name: "config-dir", Usage: "look for the Rancher CLI's login in this `DIR`"},
		},
		Action: action(func(c *invocation) error {
			if err := needFlags(c, "url", "cluster"); err != nil {
				return err
			}
			login := rancherlogin.Login{URL: c.String("url"), TokenFile: c.String("token-file"), ConfigDir: c.String("config-dir")}
			return printCredential(rancherlogin.Target(login.URL, c.String("cluster")), func() (*api.AuthInfo, error) {
				token, err := login.StoredToken()
				return &api.AuthInfo{Token: token}, err
			})
		}),
	}
}

func needFlags(c *invocation, names ...string) error {
	for _, name := range names {
		if !c.IsSet(name) {
			return usage(hint.With(fmt.Errorf("--%s is missing", name), `run "%s --help"`, c.App.Name))
		}
	}
	return nil
}

// printCredential prints as an ExecCredential what fetch returns for a cluster, if the
// guard allows it.
func printCredential(cluster merge.Context, fetch func() (*api.AuthInfo, error)) error {
	version, err := credplugin.Version()
	if err != nil {
		return err
	}
	until, err := terminal.AdmitCredential(cluster)
	if err != nil {
		return err
	}
	user, err := fetch()
	if err != nil {
		return err
	}
	credential := credplugin.Credential{
		Expires: time.Now().Add(credentialLife),
		Token:   user.Token, Cert: string(user.ClientCertificateData), Key: string(user.ClientKeyData),
	}
	return credential.NotAfter(until).Write(os.Stdout, version)
}
