package kubeapi

import (
	"context"
	"net/url"
	"path"
)

// maxPages ends a list whose pages never do.
const maxPages = 1000

// A Resource is a kind of object outside the core group.
type Resource struct{ Group, Version, Plural, Kind string }

// PreferredVersion returns the version in which the server would rather serve an
// API group, or "" if it does not have that group.
func (c *Client) PreferredVersion(ctx context.Context, group string) (string, error) {
	ctx, cancel := c.limit(ctx)
	defer cancel()
	answer, err := get[struct {
		Groups []struct {
			Name             string
			PreferredVersion struct{ Version string }
		}
	}](ctx, c, request{path: "/apis", action: "use discovery", kinds: []string{"APIGroupList"}})
	if err != nil {
		return "", err
	}
	for _, g := range answer.Groups {
		if g.Name == group {
			return g.PreferredVersion.Version, nil
		}
	}
	return "", nil
}

// List returns every object of a resource in one namespace, or in all if that is
// empty. The time limit is for each page.
func List[T any](ctx context.Context, c *Client, resource Resource, namespace string) ([]T, error) {
	r := request{
		path:   path.Join("/apis", resource.Group, resource.Version, resource.Plural),
		query:  url.Values{"limit": {pageSize}},
		action: "list " + resource.Plural + "." + resource.Group,
		kinds:  []string{resource.Kind + "List"},
	}
	if namespace != "" {
		r.path = path.Join("/apis", resource.Group, resource.Version, "namespaces", namespace, resource.Plural)
		r.action += " in namespace " + namespace
	}
	var items []T
	for range maxPages {
		pageCtx, cancel := c.limit(ctx)
		page, err := get[struct {
			Metadata struct{ Continue string }
			Items    []T
		}](pageCtx, c, r)
		cancel()
		if err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		if page.Metadata.Continue == "" {
			return items, nil
		}
		r.query.Set("continue", page.Metadata.Continue)
	}
	return nil, fail(ErrUnreachable, checkAddress, "cannot %s: the list has no end", r.action)
}
