// Package eksentry builds the kubeconfig entries of an EKS cluster from plain
// values. Every provider that can find such a cluster uses it, so that they all
// give it the same ID, name and credential. It needs no network and no AWS SDK.
package eksentry

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"unicode"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/merge"
)

// A Cluster is what EKS says about a cluster.
type Cluster struct {
	// ARN gives the account and the region. Name defaults to the one in it.
	ARN, Name string
	// OutpostID is the cluster's ID if tokens are bound to that instead of its
	// name: it has an Outposts configuration without an etcd instance type.
	OutpostID string
	Endpoint  string
	// CA is PEM in base64, as the API and Terraform give it.
	CA      string
	Version string
	Tags    map[string]string
}

// An ARN is the parts of a cluster's ARN.
type ARN struct{ Partition, Region, Account, Name string }

// ParseARN splits a cluster's ARN.
func ParseARN(s string) (ARN, error) {
	if f := strings.SplitN(s, ":", 6); len(f) == 6 && f[0] == "arn" && f[2] == "eks" {
		if name, ok := strings.CutPrefix(f[5], "cluster/"); ok && name != "" && f[1] != "" && f[3] != "" && f[4] != "" {
			return ARN{f[1], f[3], f[4], name}, nil
		}
	}
	return ARN{}, fmt.Errorf("%q is not the ARN of an EKS cluster", s)
}

func (a ARN) String() string {
	return "arn:" + a.Partition + ":eks:" + a.Region + ":" + a.Account + ":cluster/" + a.Name
}

// Scope returns the scope that lists the cluster, "ACCOUNT/REGION".
func (a ARN) Scope() string { return a.Account + "/" + a.Region }

// Build returns the entries that reach c through a.
func Build(c Cluster, a Access) (merge.Cluster, error) {
	arn, err := ParseARN(c.ARN)
	if err != nil {
		return merge.Cluster{}, err
	}
	if err := a.Validate(); err != nil {
		return merge.Cluster{}, err
	}
	c.Name = cmp.Or(c.Name, arn.Name)
	if c.Endpoint == "" {
		return merge.Cluster{}, fmt.Errorf("cluster %q has no endpoint", c.Name)
	}
	ca, err := base64.StdEncoding.DecodeString(c.CA)
	if err != nil {
		return merge.Cluster{}, fmt.Errorf("the certificate authority of cluster %q is not base64", c.Name)
	}
	if len(ca) == 0 {
		ca = nil
	}
	facts := map[string]string{
		"cluster": c.Name, "account": arn.Account, "accountName": a.AccountName, "region": arn.Region,
		"profile": a.namedProfile(), "role": a.roleName(), "version": c.Version,
	}
	maps.DeleteFunc(facts, func(_, value string) bool { return value == "" })
	entry := merge.Cluster{
		ID:        c.ARN,
		Identity:  a.Identity(),
		Name:      c.Name + "." + arn.Region + "." + a.who(arn.Account),
		Cluster:   api.Cluster{Server: c.Endpoint, CertificateAuthorityData: ca, ProxyURL: a.ProxyURL},
		User:      api.AuthInfo{Exec: a.exec(c, arn)},
		Facts:     facts,
		Recognise: func(u *api.AuthInfo) bool { return a.recognises(u, c.Name, c.OutpostID, arn.Account) },
	}
	if len(c.Tags) > 0 {
		entry.Tags = c.Tags
	}
	return entry, nil
}

func (a Access) who(account string) string {
	who := cmp.Or(slug(a.AccountName), slug(a.namedProfile()), account)
	if role := slug(a.roleName()); role != "" {
		who += "." + role
	}
	return who
}

// slug turns free text into a part of a name that needs no quoting in a shell.
func slug(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.@+", r)
	}), "-")
}
