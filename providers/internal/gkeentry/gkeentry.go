// Package gkeentry builds the kubeconfig entries of a GKE cluster from plain
// values, so that every provider gives it the same ID, name and credential.
package gkeentry

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// IDPrefix begins the ID of every GKE cluster.
const IDPrefix = "//container.googleapis.com/"

// A Cluster is what GKE says about a cluster.
type Cluster struct {
	Project, Location, Name string
	// The endpoints are hosts without a scheme. An empty one is switched off.
	Endpoint, PrivateEndpoint, DNSEndpoint string
	// DNSClosed means that the DNS endpoint serves only Google's own services.
	DNSClosed bool
	// CA is PEM in base64.
	CA      string
	Version string
	Labels  map[string]string
}

// ID returns the cluster's full resource name.
func (c Cluster) ID() string {
	return IDPrefix + "projects/" + c.Project + "/locations/" + c.Location + "/clusters/" + c.Name
}

// Access says how kubectl reaches a cluster. The zero value is gcloud's default.
type Access struct {
	DNSEndpoint, InternalIP bool
	// ADC takes tokens from Application Default Credentials instead of gcloud.
	ADC bool
	// Plugin is the command that makes tokens. By default it is looked for on PATH and
	// beside gcloud. [FindPlugin] also asks gcloud.
	Plugin string
}

// Build returns the entries that reach c through a.
func Build(c Cluster, a Access) (merge.Cluster, error) {
	host, err := a.host(c)
	if err != nil {
		return merge.Cluster{}, err
	}
	if a.Plugin == "" {
		a.Plugin, _ = lookUpPlugin()
	}
	exec := &api.ExecConfig{
		APIVersion:         "client.authentication.k8s.io/v1beta1",
		Command:            a.Plugin,
		InstallHint:        installHint,
		ProvideClusterInfo: true,
		InteractiveMode:    api.IfAvailableExecInteractiveMode,
	}
	if a.ADC {
		exec.Args = []string{"--use_application_default_credentials"}
	}
	entry := merge.Cluster{
		ID:      c.ID(),
		Name:    c.Name + "." + c.Location + "." + c.Project,
		Cluster: api.Cluster{Server: "https://" + host},
		User:    api.AuthInfo{Exec: exec},
		Facts:   map[string]string{"cluster": c.Name, "account": c.Project, "region": c.Location, "version": c.Version},
	}
	maps.DeleteFunc(entry.Facts, func(_, value string) bool { return value == "" })
	if len(c.Labels) > 0 {
		entry.Tags = c.Labels
	}
	if host == c.DNSEndpoint {
		// Its certificate comes from a public authority. Only here does the address
		// prove which cluster another tool's entry means: IP addresses repeat.
		entry.Recognise = func(u *api.AuthInfo) bool {
			return u.Exec != nil && len(u.Exec.Env) == 0 && slices.Equal(u.Exec.Args, exec.Args) &&
				kubeconfig.Program(u.Exec.Command) == authPlugin
		}
		return entry, nil
	}
	if entry.Cluster.CertificateAuthorityData, err = base64.StdEncoding.DecodeString(c.CA); err != nil || c.CA == "" {
		return merge.Cluster{}, errors.New("its certificate authority is missing or is not base64")
	}
	return entry, nil
}

func (a Access) host(c Cluster) (string, error) {
	lacks := func(endpoint, flag string) error {
		return hint.With(fmt.Errorf("it has no %s", endpoint), "sync it without %s", flag)
	}
	switch {
	case a.DNSEndpoint && c.DNSEndpoint == "":
		return "", lacks("DNS endpoint", "--dns-endpoint")
	case a.InternalIP && c.PrivateEndpoint == "":
		return "", lacks("internal IP address", "--internal-ip")
	case a.InternalIP:
		return c.PrivateEndpoint, nil
	case !a.DNSEndpoint && c.Endpoint != "":
		return c.Endpoint, nil
	case c.DNSEndpoint != "" && c.DNSClosed:
		return "", hint.With(errors.New("its DNS endpoint is closed to users (allowExternalTraffic is off)"),
			`use an IP address, or run "gcloud container clusters update %s --location %s --project %s --enable-dns-access"`,
			text.Safe(c.Name), text.Safe(c.Location), text.Safe(c.Project))
	case c.DNSEndpoint != "":
		return c.DNSEndpoint, nil
	}
	return "", errors.New("it has no endpoint")
}
