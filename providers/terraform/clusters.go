package terraform

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"kcm/internal/aws/eksentry"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/providers/internal/aksentry"
	"kcm/providers/internal/gkeentry"
	"kcm/providers/internal/input"
)

const (
	eksType = "aws_eks_cluster"
	gkeType = "google_container_cluster"
	aksType = "azurerm_kubernetes_cluster"
)

func isCluster(kind string) bool { return kind == eksType || kind == gkeType || kind == aksType }

// notReady is the reason for skipping a cluster when nothing is wrong.
type notReady string

func (r notReady) Error() string { return string(r) }

func addClusters(l *merge.Listing, instances []instance, access eksentry.Access) {
	seen := map[string]bool{}
	for _, in := range instances {
		id, entry, err := in.build(access)
		if seen[id] {
			continue
		}
		seen[id] = id != ""
		if err == nil {
			l.Clusters = append(l.Clusters, entry)
			continue
		}
		skip := merge.Skip{ID: id, Name: in.address}
		if reason, ok := errors.AsType[notReady](err); ok {
			skip.Reason = string(reason)
		} else {
			skip.Err = hint.With(err, `refresh the state with "apply -refresh-only"`)
		}
		l.Skipped = append(l.Skipped, skip)
		// Without an ID it could be any cluster that seems to be gone.
		l.Complete = l.Complete && id != ""
	}
}

// build returns the cluster's ID, if the state gives one, even with an error.
func (in instance) build(access eksentry.Access) (string, merge.Cluster, error) {
	switch in.kind {
	case eksType:
		return decodeAttributes(in, func(a eksAttributes) (string, merge.Cluster, error) { return a.build(access) })
	case gkeType:
		return decodeAttributes(in, gkeAttributes.build)
	}
	return decodeAttributes(in, aksAttributes.build)
}

func decodeAttributes[T any](in instance, build func(T) (string, merge.Cluster, error)) (string, merge.Cluster, error) {
	var attributes T
	if in.attributes == nil {
		return "", merge.Cluster{}, errors.New("the state holds no attributes for it")
	}
	if err := json.Unmarshal(in.attributes, &attributes); err != nil {
		return "", merge.Cluster{}, fmt.Errorf("cannot read its attributes: %s", input.JSONFault(in.attributes, err))
	}
	return build(attributes)
}

// A block is a nested block, which a state holds as a list of at most one.
type block[T any] []T

func (b block[T]) get() (first T) {
	if len(b) > 0 {
		first = b[0]
	}
	return first
}

type eksAttributes struct {
	ARN, Name, Endpoint, Status, Version string
	ClusterID                            string                       `json:"cluster_id"`
	CA                                   block[struct{ Data string }] `json:"certificate_authority"`
	Outpost                              block[struct {
		EtcdInstanceType string `json:"etcd_instance_type"`
	}] `json:"outpost_config"`
	Tags    map[string]string
	AllTags map[string]string `json:"tags_all"`
}

func (a eksAttributes) build(access eksentry.Access) (string, merge.Cluster, error) {
	if a.ARN == "" {
		return "", merge.Cluster{}, notReady("the state has no ARN for it yet")
	}
	if _, err := eksentry.ParseARN(a.ARN); err != nil {
		return "", merge.Cluster{}, err
	}
	// The status is that of the last apply, so only a missing endpoint stops the rest.
	if a.Status == "DELETING" || a.Status == "FAILED" {
		return a.ARN, merge.Cluster{}, notReady("status is " + a.Status)
	}
	if a.Endpoint == "" || a.CA.get().Data == "" {
		return a.ARN, merge.Cluster{}, notReady("the state has no endpoint or certificate authority for it yet")
	}
	c := eksentry.Cluster{ARN: a.ARN, Name: a.Name, Endpoint: a.Endpoint, CA: a.CA.get().Data, Version: a.Version, Tags: a.Tags}
	if len(a.AllTags) > 0 {
		c.Tags = a.AllTags
	}
	if len(a.Outpost) > 0 && a.Outpost.get().EtcdInstanceType == "" {
		c.OutpostID = a.ClusterID
	}
	entry, err := eksentry.Build(c, access)
	return a.ARN, entry, err
}

type gkeAttributes struct {
	ID, Project, Location, Name, Endpoint string
	Version                               string `json:"master_version"`
	MasterAuth                            block[struct {
		CA string `json:"cluster_ca_certificate"`
	}] `json:"master_auth"`
	Endpoints block[struct {
		DNS block[struct{ Endpoint string }] `json:"dns_endpoint_config"`
		IP  block[struct{ Enabled *bool }]   `json:"ip_endpoints_config"`
	}] `json:"control_plane_endpoints_config"`
	Labels    map[string]string `json:"resource_labels"`
	AllLabels map[string]string `json:"effective_labels"`
}

func (a gkeAttributes) build() (string, merge.Cluster, error) {
	c := gkeentry.Cluster{
		Project: a.Project, Location: a.Location, Name: a.Name, Endpoint: a.Endpoint,
		DNSEndpoint: a.Endpoints.get().DNS.get().Endpoint, CA: a.MasterAuth.get().CA, Version: a.Version, Labels: a.Labels,
	}
	if f := strings.Split(a.ID, "/"); len(f) == 6 && f[0] == "projects" && f[4] == "clusters" {
		c.Project, c.Location, c.Name = f[1], f[3], f[5]
	}
	if c.Project == "" || c.Location == "" || c.Name == "" {
		return "", merge.Cluster{}, notReady("the state has no project, location or name for it")
	}
	if len(a.AllLabels) > 0 {
		c.Labels = a.AllLabels
	}
	if enabled := a.Endpoints.get().IP.get().Enabled; enabled != nil && !*enabled {
		c.Endpoint = ""
	}
	if cmp.Or(c.Endpoint, c.DNSEndpoint) == "" {
		return c.ID(), merge.Cluster{}, notReady("the state has no endpoint for it yet")
	}
	entry, err := gkeentry.Build(c, gkeentry.Access{})
	return c.ID(), entry, err
}

type aksAttributes struct {
	ID, Location   string
	Version        string `json:"kubernetes_version"`
	CurrentVersion string `json:"current_kubernetes_version"`
	// Kubeconfig is the cluster user's. The administrator's is never taken.
	Kubeconfig string `json:"kube_config_raw"`
	Tags       map[string]string
}

func (a aksAttributes) build() (string, merge.Cluster, error) {
	resource, err := aksentry.ParseID(a.ID)
	if err != nil {
		return "", merge.Cluster{}, err
	}
	if a.Kubeconfig == "" {
		return resource.ID(), merge.Cluster{}, notReady("the state has no kube_config_raw for it")
	}
	entry, err := aksentry.Build(aksentry.Cluster{
		Resource: resource, Location: a.Location, Version: cmp.Or(a.CurrentVersion, a.Version), Tags: a.Tags, Kubeconfig: []byte(a.Kubeconfig),
	}, "")
	return resource.ID(), entry, err
}
