package plugin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"
	strictjson "sigs.k8s.io/json"

	"kcm/internal/cluster/contexts"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
	"kcm/merge"
	"kcm/providers/internal/aksentry"
	"kcm/providers/internal/gkeentry"
	"kcm/providers/internal/input"
)

const listingVersion = "kcm/v1"

// A listing is the JSON form of a plugin's output.
type listing struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Scopes     []scope `json:"scopes"`
}

type scope struct {
	Scope    string    `json:"scope"`
	Complete bool      `json:"complete"`
	Clusters []cluster `json:"clusters"`
	Skipped  []skip    `json:"skipped"`
	Error    string    `json:"error"`
	Hint     string    `json:"hint"`
	Warning  string    `json:"warning"`
}

type skip struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

type cluster struct {
	ID        string            `json:"id"`
	Name      string            `json:"name"`
	Identity  string            `json:"identity"`
	Namespace string            `json:"namespace"`
	Facts     map[string]string `json:"facts"`
	Tags      map[string]string `json:"tags"`
	// The entries are given as in a kubeconfig, or as a whole kubeconfig.
	Cluster    json.RawMessage `json:"cluster"`
	User       json.RawMessage `json:"user"`
	Kubeconfig string          `json:"kubeconfig"`
}

// isListing tells a listing, even a broken one, from a kubeconfig in JSON.
func isListing(out []byte) bool {
	var head listing
	if _, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(out, &head)); broken {
		return bytes.Contains(out, []byte(`"kcm/`)) && bytes.Contains(out, []byte(`"scopes"`))
	}
	return strings.HasPrefix(head.APIVersion, "kcm/") || head.Kind == "Listing" || head.Scopes != nil
}

func (p Provider) parseListing(out []byte) ([]merge.Listing, error) {
	doc, err := decodeListing(out)
	var listings []merge.Listing
	for i := 0; err == nil && i < len(doc.Scopes); i++ {
		var l merge.Listing
		if l, err = p.convert(doc.Scopes[i]); err != nil {
			err = fmt.Errorf("scopes[%d].%w", i, err)
		}
		listings = append(listings, l)
	}
	if err != nil {
		return nil, fmt.Errorf("the listing from %s is not valid: %w", p.program(), err)
	}
	return listings, nil
}

func decodeListing(out []byte) (*listing, error) {
	if input.Elements(out) > 1_000_000 {
		return nil, errors.New("it has more than a million array elements")
	}
	var doc listing
	err := json.Unmarshal(out, &doc)
	if _, broken := errors.AsType[*json.SyntaxError](err); !broken && doc.APIVersion != listingVersion {
		return nil, hint.With(fmt.Errorf("its apiVersion is %q, and this kcm reads %q", doc.APIVersion, listingVersion),
			"upgrade kcm, or correct the plugin")
	}
	if err != nil {
		return nil, errors.New(input.JSONFault(out, err))
	}
	// A misspelt or repeated "clusters" must not read as a complete, empty scope.
	if faults, _ := strictjson.UnmarshalStrict(out, &listing{}); len(faults) > 0 {
		return nil, errors.New(secret.Text(faults[0].Error()))
	}
	if doc.Kind != "Listing" || doc.Scopes == nil {
		return nil, errors.New(`it needs "kind": "Listing" and a list of "scopes"`)
	}
	return &doc, nil
}

func (p Provider) convert(s scope) (merge.Listing, error) {
	l := merge.Listing{
		Provider: p.Name, Scope: cmp.Or(s.Scope, p.defaultScope()),
		Complete: s.Complete && s.Error == "", Warning: secret.Text(s.Warning),
	}
	if s.Error != "" {
		l.Err = hint.With(errors.New(secret.Text(s.Error)), "%s", secret.Text(s.Hint))
	}
	for i, skipped := range s.Skipped {
		if skipped.ID == "" {
			return l, fmt.Errorf(`skipped[%d] has no "id"`, i)
		}
		reason := cmp.Or(secret.Text(skipped.Reason), "the plugin skipped it")
		l.Skipped = append(l.Skipped, merge.Skip{ID: p.id(l.Scope, skipped.ID), Name: cmp.Or(skipped.Name, skipped.ID), Reason: reason})
	}
	seen := map[[2]string]bool{}
	for i, c := range s.Clusters {
		entry, err := c.entry()
		if key := [2]string{c.ID, c.Identity}; err == nil && seen[key] {
			err = fmt.Errorf("another cluster has the id %q", c.ID)
		} else {
			seen[key] = true
		}
		if err != nil {
			return l, fmt.Errorf("clusters[%d]: %w", i, err)
		}
		entry.ID = p.id(l.Scope, c.ID)
		l.Clusters = append(l.Clusters, entry)
	}
	return l, nil
}

// id keeps the IDs of plugins and scopes apart. A cloud's ID stays as it is, so
// that the cluster is the one that the cloud's provider finds.
func (p Provider) id(scope, id string) string {
	if resource, err := aksentry.ParseID(id); err == nil {
		return resource.ID()
	}
	if strings.HasPrefix(id, "arn:") || strings.HasPrefix(id, gkeentry.IDPrefix) {
		return id
	}
	return p.Name + ":" + scope + "/" + id
}

func (c cluster) entry() (merge.Cluster, error) {
	if c.ID == "" {
		return merge.Cluster{}, errors.New(`it has no "id"`)
	}
	parts, err := c.contexts()
	if err != nil {
		return merge.Cluster{}, err
	}
	names := slices.Collect(maps.Keys(parts))
	if len(names) != 1 {
		return merge.Cluster{}, fmt.Errorf("its kubeconfig has %d contexts, and needs one", len(names))
	}
	entry, err := contexts.Entry(parts[names[0]], names[0])
	if err != nil {
		return merge.Cluster{}, errors.New(err.Error()) // The remedy would be to edit a file.
	}
	entry.Name, entry.Identity, entry.Tags = cmp.Or(c.Name, c.ID), c.Identity, c.Tags
	entry.Namespace, entry.Facts = cmp.Or(c.Namespace, entry.Namespace), map[string]string{"cluster": entry.Name}
	maps.Copy(entry.Facts, c.Facts)
	return entry, merge.CheckNamespace(entry.Namespace)
}

// contexts returns the kubeconfig of each context that c gives, by its name.
func (c cluster) contexts() (map[string]*api.Config, error) {
	if (c.Kubeconfig == "") == (c.Cluster == nil) || c.Kubeconfig != "" && c.User != nil {
		return nil, errors.New(`it needs either "cluster" and "user", or "kubeconfig"`)
	}
	if c.Kubeconfig != "" {
		in, err := read("its kubeconfig", []byte(c.Kubeconfig))
		return in.Parts, err
	}
	if c.User == nil {
		c.User = json.RawMessage("{}")
	}
	id, _ := json.Marshal(c.ID) // A string always encodes.
	text := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "clusters": [{"name": %[1]s, "cluster": %[2]s}],
		"users": [{"name": %[1]s, "user": %[3]s}], "contexts": [{"name": %[1]s, "context": {"cluster": %[1]s, "user": %[1]s}}]}`, id, c.Cluster, c.User)
	config, err := merge.Load(merge.File{Data: text})
	if err != nil {
		// The line in the error is of no use to the reader, who never saw this text.
		_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), ": line "), ": ")
		return nil, fmt.Errorf(`its "cluster" or "user" is not as in a kubeconfig: %s`, cause)
	}
	return map[string]*api.Config{c.ID: config}, nil
}
