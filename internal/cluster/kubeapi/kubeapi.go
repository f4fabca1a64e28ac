// Package kubeapi makes the few calls to an API server that kcm needs. Each has
// a time limit, which covers the credential plugin too. No error holds a
// credential or a Secret's value.
//
// It uses client-go's rest package only: a clientset would slow every start.
package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// pageSize is kubectl's.
const pageSize = "500"

// An object holds the fields that kcm reads from any answer.
type object struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name     string `json:"name"`
		Continue string `json:"continue"`
	} `json:"metadata"`
	Items []object `json:"items"`
}

// Namespaces returns every namespace's name, sorted. The time limit is for all
// pages together.
func (c *Client) Namespaces(ctx context.Context) ([]string, error) {
	ctx, cancel := c.limit(ctx)
	defer cancel()
	var names []string
	for query := (url.Values{"limit": {pageSize}}); ; {
		page, err := get[object](ctx, c, request{
			path: "/api/v1/namespaces", query: query, action: "list namespaces",
			accept: "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
			kinds:  []string{"PartialObjectMetadataList", "NamespaceList"},
		})
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			names = append(names, item.Metadata.Name)
		}
		if page.Metadata.Continue == "" {
			slices.Sort(names)
			return names, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

// HasNamespace reports whether a namespace exists. False with no error means
// that the cluster said it does not, or that no namespace can have this name.
// An error means that kcm cannot tell, and says why.
func (c *Client) HasNamespace(ctx context.Context, name string) (bool, error) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return false, nil
	}
	ctx, cancel := c.limit(ctx)
	defer cancel()
	_, err := get[object](ctx, c, request{
		path: "/api/v1/namespaces/" + name, action: "get namespace " + name, kinds: []string{"Namespace"},
	})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// ConfigMap returns a ConfigMap's data. Like a pod's envFrom, it leaves out
// binaryData.
func (c *Client) ConfigMap(ctx context.Context, namespace, name string) (map[string]string, error) {
	return data[string](ctx, c, "ConfigMap", namespace, name)
}

// Secret returns a Secret's data, decoded. A value may hold any bytes.
func (c *Client) Secret(ctx context.Context, namespace, name string) (map[string]string, error) {
	return data[[]byte](ctx, c, "Secret", namespace, name)
}

// data reads values as V: encoding/json takes a []byte from base64.
func data[V string | []byte](ctx context.Context, c *Client, kind, namespace, name string) (map[string]string, error) {
	noun := strings.ToLower(kind)
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, hint.With(fmt.Errorf("%q is not a namespace's name", namespace), `run "kcm ns" to see them`)
	}
	list := fmt.Sprintf(`run "kubectl get %ss -n %s" to see what there is`, noun, namespace)
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, hint.With(fmt.Errorf("%q is not a %s's name", name, kind), "%s", list)
	}
	ctx, cancel := c.limit(ctx)
	defer cancel()
	answer, err := get[struct {
		Data map[string]V `json:"data"`
	}](ctx, c, request{
		path:   "/api/v1/namespaces/" + namespace + "/" + noun + "s/" + name,
		action: "get " + noun + " " + name + " in namespace " + namespace, kinds: []string{kind},
	})
	if errors.Is(err, ErrNotFound) {
		return nil, fail(ErrNotFound, list, "namespace %s has no %s %s", namespace, noun, name)
	}
	if err != nil {
		return nil, err
	}
	values := make(map[string]string, len(answer.Data))
	for key, value := range answer.Data {
		values[key] = string(value)
	}
	return values, nil
}

// Probe checks that the server answers, is trusted and accepts the credential.
// Its error is normally [ErrUnreachable], [ErrUntrusted], [ErrPlugin] or
// [ErrUnauthorised]. A user who is logged in but allowed nothing passes. The
// version is "" if the server did not tell.
func (c *Client) Probe(ctx context.Context) (version string, err error) {
	ctx, cancel := c.limit(ctx)
	defer cancel()
	info, err := get[struct {
		GitVersion string `json:"gitVersion"`
	}](ctx, c, request{path: "/version", action: "read the version"})
	if err != nil && !errors.Is(err, ErrForbidden) {
		return "", err
	}
	version = text.Safe(info.GitVersion)

	// Anyone may read the version, but discovery takes a login.
	_, err = get[object](ctx, c, request{path: "/api", action: "use discovery", kinds: []string{"APIVersions"}})
	if errors.Is(err, ErrForbidden) {
		err = nil
	}
	return version, err
}
