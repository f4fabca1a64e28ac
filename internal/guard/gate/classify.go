package gate

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A call is what the gate makes of a request.
type call struct {
	// action describes it to a person, as in "delete pods".
	action string
	// harmless is set only if the request is known to change nothing, and to hand out
	// neither a credential nor a connection.
	harmless bool
	// secrets is set if it addresses Secrets.
	secrets bool
}

// A target is the resource that a path addresses.
type target struct {
	group, resource, name, subresource string
}

var (
	// informationPaths, and all below them, describe the server.
	informationPaths = []string{
		"version", "openapi", "healthz", "livez", "readyz", "statusz", "flagz", "metrics", ".well-known", "openid",
	}
	// plainSubresources are parts of an object. They are read with GET, and their writes
	// honour a dry run. Any other may be a connection, such as exec, proxy or a console.
	plainSubresources = []string{"", "status", "scale", "approval", "finalize", "ephemeralcontainers", "resize"}
	// metricGroups put the name of a metric where others have a subresource.
	metricGroups = []string{"custom.metrics.k8s.io", "external.metrics.k8s.io"}
	// reviews are questions that are sent as POSTs. The server stores none.
	reviews = map[string][]string{
		"authentication.k8s.io": {"selfsubjectreviews", "tokenreviews"},
		"authorization.k8s.io": {
			"selfsubjectaccessreviews", "selfsubjectrulesreviews", "subjectaccessreviews", "localsubjectaccessreviews",
		},
	}
	verbs = map[string]string{
		http.MethodGet: "get", http.MethodHead: "get", http.MethodPost: "create",
		http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
	}
)

// classify judges a request whose path is the API server's own. It may replace the
// body with one of the same meaning.
func classify(r *http.Request) call {
	unknown := call{action: r.Method + " " + r.URL.Path}
	segments, ok := split(r.URL.Path)
	if !ok || verbs[r.Method] == "" || r.Header.Get("X-Http-Method-Override") != "" {
		return unknown
	}
	// Servers differ in what they make of a malformed query.
	if _, err := url.ParseQuery(r.URL.RawQuery); err != nil {
		return unknown
	}
	// A WebSocket begins as a GET, and can then carry anything.
	upgrade := r.Header.Get("Upgrade") != ""
	isGet := verbs[r.Method] == "get"

	t, isResource := parseTarget(segments)
	if !isResource {
		describesServer := segments[0] == "api" || segments[0] == "apis" || slices.Contains(informationPaths, segments[0])
		unknown.harmless = isGet && !upgrade && describesServer
		return unknown
	}
	c := call{action: verbs[r.Method] + " " + t.String(), secrets: strings.EqualFold(t.resource, "secrets")}
	switch {
	case upgrade, slices.Contains([]string{"exec", "attach", "portforward", "proxy"}, t.subresource):
		c.action = "connect to " + t.String()
	case r.Method == http.MethodPost && t.name == "" && slices.Contains(reviews[t.group], t.resource):
		c.harmless = true
	case impersonates(r):
		// Another identity may be allowed to read what this one is not.
		c.action += " as another user"
	case isGet:
		c.harmless = t.isReadable()
	default:
		c.harmless = isDryRun(r, t)
	}
	return c
}

// split returns the segments of a path, and false if the server, or a proxy in front
// of it, might read them otherwise.
func split(path string) ([]string, bool) {
	segments := strings.Split(strings.TrimSuffix(strings.TrimPrefix(path, "/"), "/"), "/")
	ambiguous := slices.ContainsFunc(segments, func(s string) bool {
		return s == "" || s == "." || s == ".." || strings.ContainsAny(s, `%;\`)
	})
	return segments, !ambiguous
}

// parseTarget reads a path as the API server does. It returns false for discovery and
// for paths outside the API.
func parseTarget(segments []string) (target, bool) {
	var t target
	var rest []string
	switch {
	case segments[0] == "api" && len(segments) > 2:
		rest = segments[2:]
	case segments[0] == "apis" && len(segments) > 3:
		t.group, rest = segments[1], segments[3:]
	default:
		return t, false
	}
	// Older forms put these two verbs in the path.
	oldProxy := rest[0] == "proxy"
	if len(rest) > 1 && (oldProxy || rest[0] == "watch") {
		rest = rest[1:]
	}
	if len(rest) > 2 && rest[0] == "namespaces" && rest[2] != "status" && rest[2] != "finalize" {
		rest = rest[2:]
	}
	t.resource = rest[0]
	if len(rest) > 1 {
		t.name = rest[1]
	}
	if len(rest) > 2 {
		t.subresource = strings.Join(rest[2:], "/")
	}
	if oldProxy || strings.HasPrefix(t.subresource, "proxy/") {
		t.subresource = "proxy"
	}
	return t, true
}

func (t target) String() string {
	if t.subresource == "" {
		return t.resource
	}
	return t.resource + "/" + t.subresource
}

func (t target) isPod(subresource string) bool {
	return t.group == "" && t.resource == "pods" && t.subresource == subresource
}

func (t target) isReadable() bool {
	return slices.Contains(plainSubresources, t.subresource) || t.isPod("log") || slices.Contains(metricGroups, t.group)
}

func impersonates(r *http.Request) bool {
	for name := range r.Header {
		if strings.HasPrefix(name, "Impersonate-") {
			return true
		}
	}
	return false
}
