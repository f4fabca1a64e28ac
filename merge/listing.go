package merge

import "k8s.io/client-go/tools/clientcmd/api"

// A Listing is what a provider found in one scope.
type Listing struct {
	// Provider names the source, such as "eks". It holds no space.
	Provider string
	// Scope is the unit that is listed in one go, such as an account and a
	// region. It must be resolved: the same text always means the same place,
	// whatever profile or working directory led there.
	Scope string

	// Clusters are ready to be written.
	Clusters []Cluster
	// Skipped clusters exist but cannot be written now.
	Skipped []Skip
	// Present holds the IDs of clusters that exist but were not asked for.
	Present []string
	// Complete promises that Clusters, Skipped and Present name every cluster
	// of the scope. Only a complete listing without Err can prune.
	Complete bool
	// Secondhand marks a record of clusters, such as a Terraform state, that may
	// be out of date. It never overrides what another provider wrote.
	Secondhand bool

	// Err says why the scope could not be listed. If the error has a method
	// Hint() string, kcm prints the result as the remedy.
	Err error
	// Denied marks Err as routine: nobody named this scope, and a policy closes
	// it. That is summarised and is no failure, unless no scope answered.
	Denied bool
	// Warning is something to tell the user that is not a failure.
	Warning string
	// Stale names the contexts that this source no longer offers.
	Stale []Stale
}

// A Skip is a cluster that exists but is left as it is.
type Skip struct {
	// ID is as in [Cluster]. Name is the cluster's own name.
	ID, Name string
	// Reason is for a normal cause, such as "status is CREATING".
	Reason string
	// Err is for a failure, such as a denied request.
	Err error
}

// A Cluster is one cluster reached through one identity. It becomes a context
// with a cluster entry and a user entry.
type Cluster struct {
	// ID is stable and unique among all providers, such as an ARN. Two providers
	// that can find the same cluster give it the same ID.
	ID string
	// Identity says whose credentials User presents, such as "profile=dev".
	// It holds no secret. Empty stands for the ambient login.
	Identity string
	// Name is the default name of the entries. It must not depend on what else
	// exists.
	Name string

	// Cluster and User are the entries to write. Paths in them are absolute.
	Cluster api.Cluster
	User    api.AuthInfo
	// Namespace is optional.
	Namespace string

	// Facts are shown and searched in the picker, and feed name templates. The
	// keys that kcm knows are "cluster" (the cluster's own name), "account"
	// (an account number, project or subscription), "accountName", "region",
	// "profile", "role" and "version".
	Facts map[string]string
	// Tags are the cluster's own tags or labels.
	Tags map[string]string

	// Recognise reports whether a user entry that another tool wrote for the
	// same server reaches this cluster through this identity. If it is nil, only
	// an equal credential counts.
	Recognise func(*api.AuthInfo) bool
}
