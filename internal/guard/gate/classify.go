package gate

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"kcm/internal/guard/policy"
)

// A call is what the gate makes of a request.
type call struct {
	policy.Action
	// verb is the API's word for the method, or "connect". It is empty for a path outside the API.
	verb string
	target
}

// A target is the resource that a path addresses.
type target struct {
	group, version, namespace, resource, name, subresource string
}

var (
	// informationPaths, and all below them, describe the server.
	informationPaths = []string{
		"", "api", "apis", "version", "openapi", "healthz", "livez", "readyz", "statusz", "flagz", "metrics", ".well-known", "openid",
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
		"authorization.openshift.io": {
			"selfsubjectrulesreviews", "subjectrulesreviews", "subjectaccessreviews", "localsubjectaccessreviews",
			"resourceaccessreviews", "localresourceaccessreviews",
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
	unknown := call{Action: policy.Action{Kind: policy.Write, Text: r.Method + " " + r.URL.Path}}
	segments := strings.Split(strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/"), "/"), "/")
	t, isResource := parseTarget(segments)
	// Whatever else is unclear, a path that may lead to a Secret is not let pass for harmless.
	unknown.Secrets = strings.Contains(strings.ToLower(r.URL.Path), "secrets")
	if isAmbiguous(segments, t) || verbs[r.Method] == "" || r.Header.Get("X-Http-Method-Override") != "" {
		return unknown
	}
	// Servers differ in what they make of a malformed query.
	if _, err := url.ParseQuery(r.URL.RawQuery); err != nil {
		return unknown
	}
	// A WebSocket begins as a GET, and can then carry anything.
	upgrade := r.Header.Get("Upgrade") != ""
	isGet := verbs[r.Method] == "get"
	if !isResource {
		if isGet && !upgrade && slices.Contains(informationPaths, segments[0]) {
			unknown.Kind, unknown.Secrets = policy.Discover, false
		}
		return unknown
	}

	c := call{verb: verbs[r.Method], target: t}
	c.Action = policy.Action{Kind: policy.Write, Text: c.verb + " " + t.String(), Namespace: t.namespace, Secrets: strings.EqualFold(t.resource, "secrets")}
	switch {
	case upgrade, slices.Contains([]string{"exec", "attach", "portforward", "proxy"}, t.subresource):
		c.verb, c.Text = "connect", "connect to "+t.String()
	case r.Method == http.MethodPost && t.name == "" && slices.Contains(reviews[t.group], t.resource):
		c.Kind = policy.Read
	case impersonates(r):
		// Another identity may be allowed to read what this one is not.
		c.Text += " as another user"
	case isGet && t.isReadable(), !isGet && isDryRun(r, t):
		c.Kind = policy.Read
	}
	return c
}

// isAmbiguous reports whether the server, or a proxy in front of it, might read a path otherwise.
func isAmbiguous(segments []string, t target) bool {
	if len(segments) == 1 && segments[0] == "" {
		return false
	}
	for i, s := range segments {
		// Outside the core group a name can be almost anything, as a role's from a directory is.
		if i == len(segments)-1 && s == t.name && t.group != "" && !strings.Contains(s, "..") {
			s = strings.NewReplacer(`\`, "-", ";", "-").Replace(s)
		}
		if s == "" || s == "." || s == ".." || strings.ContainsAny(s, `%;\`) {
			return true
		}
	}
	return false
}

// parseTarget reads a path as the API server does. It returns false for discovery and
// for paths outside the API.
func parseTarget(segments []string) (target, bool) {
	var t target
	var rest []string
	switch {
	case segments[0] == "api" && len(segments) > 2:
		t.version, rest = segments[1], segments[2:]
	case segments[0] == "apis" && len(segments) > 3:
		t.group, t.version, rest = segments[1], segments[2], segments[3:]
	default:
		return t, false
	}
	// Older forms put these two verbs in the path.
	oldProxy := rest[0] == "proxy"
	if len(rest) > 1 && (oldProxy || rest[0] == "watch") {
		rest = rest[1:]
	}
	if len(rest) > 2 && rest[0] == "namespaces" && rest[2] != "status" && rest[2] != "finalize" {
		t.namespace, rest = rest[1], rest[2:]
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
	return slices.Contains(plainSubresources, t.subresource) || t.subresource == "log" || slices.Contains(metricGroups, t.group)
}

func impersonates(r *http.Request) bool {
	for name := range r.Header {
		if strings.HasPrefix(name, "Impersonate-") {
			return true
		}
	}
	return false
}
