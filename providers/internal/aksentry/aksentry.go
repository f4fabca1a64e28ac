// Package aksentry builds the kubeconfig entries of an AKS cluster from plain
// values, so that every provider gives it the same ID, name and credential.
package aksentry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/merge"
)

// idPrefix begins the ID of every AKS cluster.
const idPrefix = "/subscriptions/"

// A Resource is the parts of a cluster's resource ID.
type Resource struct{ Subscription, Group, Name string }

// ParseID splits a cluster's resource ID.
func ParseID(id string) (Resource, error) {
	if f := strings.Split(id, "/"); len(f) == 9 && !slices.Contains(f[1:], "") {
		if r := (Resource{f[2], f[4], f[8]}); strings.EqualFold(r.Path(), id) {
			return r, nil
		}
	}
	return Resource{}, fmt.Errorf("%q is not the resource ID of an AKS cluster", id)
}

// Path returns where the API keeps the cluster.
func (r Resource) Path() string {
	return idPrefix + r.Subscription + "/resourceGroups/" + r.Group + "/providers/Microsoft.ContainerService/managedClusters/" + r.Name
}

// ID is in lower case, because Azure spells one resource ID in several ways.
func (r Resource) ID() string { return strings.ToLower(r.Path()) }

// A Cluster is what Azure says about a cluster.
type Cluster struct {
	Resource
	SubscriptionName, Location, Version string
	Tags                                map[string]string
	// Kubeconfig is the cluster user's, as Azure hands it out.
	Kubeconfig []byte
	// LoggedInTo lists the tenants that az may be set to. If any is not the
	// cluster's, the entry names the cluster's own.
	LoggedInTo []string
}

// Build returns the entries that reach c. login is a kubelogin mode, or empty for
// the default; it matters only to a cluster that uses Entra ID.
func Build(c Cluster, login string) (merge.Cluster, error) {
	config, err := merge.Load(merge.File{Path: "its kubeconfig", Data: c.Kubeconfig})
	if err != nil {
		return merge.Cluster{}, errors.New(err.Error()) // The remedy would be to edit a file.
	}
	context := config.Contexts[config.CurrentContext]
	if context == nil || config.Clusters[context.Cluster] == nil || config.AuthInfos[context.AuthInfo] == nil {
		return merge.Cluster{}, errors.New("its kubeconfig lacks a context, a cluster or a user")
	}
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	entry := merge.Cluster{
		ID:      c.ID(),
		Name:    c.Name + "." + strings.ToLower(c.Group+"."+c.Subscription[:min(len(c.Subscription), 8)]),
		Cluster: api.Cluster{Server: cluster.Server, CertificateAuthorityData: cluster.CertificateAuthorityData},
		Facts: map[string]string{
			"cluster": c.Name, "account": strings.ToLower(c.Subscription), "accountName": c.SubscriptionName,
			"region": c.Location, "version": c.Version,
		},
	}
	maps.DeleteFunc(entry.Facts, func(_, value string) bool { return value == "" })
	if len(c.Tags) > 0 {
		entry.Tags = c.Tags
	}
	if user.Exec == nil && user.AuthProvider == nil {
		if user.Token == "" && len(user.ClientKeyData) == 0 {
			return merge.Cluster{}, errors.New("its kubeconfig holds no credential")
		}
		entry.User = api.AuthInfo{ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData, Token: user.Token}
		return entry, nil
	}

	login = cmp.Or(login, defaultLogin)
	if entry.User.Exec, err = kubelogin(user, login, c.LoggedInTo); err != nil {
		return merge.Cluster{}, err
	}
	if entry.Identity = identity(login); entry.Identity != "" {
		entry.Name += "." + login
	}
	entry.Recognise = func(u *api.AuthInfo) bool { return logsInAs(u, entry.Identity) }
	return entry, nil
}
