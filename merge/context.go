package merge

import "time"

// A Context describes one context for display. It holds no secret.
type Context struct {
	Name      string `json:"name"`
	Current   bool   `json:"current"`
	Namespace string `json:"namespace,omitempty"`
	Cluster   string `json:"cluster"`
	User      string `json:"user"`
	Server    string `json:"server,omitempty"`
	// Subcluster is the cluster that the credential chooses where Server fronts several, as Teleport's does.
	Subcluster string `json:"subcluster,omitempty"`
	// Auth is the kind of credential, such as "token" or "exec aws".
	Auth string `json:"auth,omitempty"`
	// CertExpiry and CAExpiry are known for embedded certificates.
	CertExpiry time.Time `json:"certExpiry,omitzero"`
	CAExpiry   time.Time `json:"caExpiry,omitzero"`
	// File is the kubeconfig that holds the context.
	File string `json:"file"`

	// The rest is set on synced contexts, from [Listing] and [Cluster].
	Provider string            `json:"provider,omitempty"`
	Scope    string            `json:"scope,omitempty"`
	ID       string            `json:"id,omitempty"`
	Identity string            `json:"identity,omitempty"`
	Facts    map[string]string `json:"facts,omitempty"`
	Tags     map[string]string `json:"tags,omitempty"`
}
