package change

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/host/bounded"
)

// A Request is one call of an API server. Its answer is asked for in JSON.
type Request struct {
	Method, Path, Query string
	ContentType         string
	Body                []byte
	// MetadataOnly asks for a list without the objects' content.
	MetadataOnly bool
}

// Send makes the call. prepare may add to its header.
func (r Request) Send(ctx context.Context, transport http.RoundTripper, server *url.URL, prepare func(*http.Request)) (Reply, error) {
	address := *server
	address.Path, address.RawPath, address.RawQuery = strings.TrimSuffix(server.Path, "/")+r.Path, "", r.Query
	call, err := http.NewRequestWithContext(ctx, r.Method, address.String(), bytes.NewReader(r.Body))
	if err != nil {
		return Reply{}, err
	}
	if call.Header.Set("Accept", "application/json"); r.MetadataOnly {
		call.Header.Set("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
	}
	if r.ContentType != "" {
		call.Header.Set("Content-Type", r.ContentType)
	}
	prepare(call)
	response, err := transport.RoundTrip(call)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	body, err := bounded.All(response.Body, bounded.Limit)
	return Reply{response.StatusCode, body}, err
}

// A Reply is a server's answer.
type Reply struct {
	Code int
	Body []byte
}

// OK reports whether the request was carried out.
func (r Reply) OK() bool { return r.Code >= http.StatusOK && r.Code < http.StatusMultipleChoices }

// Message returns why a request failed.
func (r Reply) Message() string {
	var status struct{ Message string }
	if json.Unmarshal(r.Body, &status) == nil && status.Message != "" {
		return status.Message
	}
	return http.StatusText(r.Code)
}

// An API sends requests to one server.
type API func(context.Context, Request) (Reply, error)

// Get returns an object, or nil if there is none. known is false if the server did not tell.
func (api API) Get(ctx context.Context, ref Ref) (o Object, known bool) {
	reply, err := api(ctx, Request{Method: http.MethodGet, Path: ref.Path()})
	if err == nil && reply.OK() {
		o = Decode(reply.Body)
	}
	return o, o != nil || err == nil && reply.Code == http.StatusNotFound
}

// Connect logs in to a client's server, and returns the way to it.
func Connect(ctx context.Context, client *kubeapi.Client) (API, error) {
	config, _, err := client.LogIn(ctx)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, errors.New("the server's address is not a URL") // the library's message can quote a password
	}
	config.UserAgent = "kcm"
	transport, err := rest.TransportFor(config)
	return func(ctx context.Context, r Request) (Reply, error) {
		return r.Send(ctx, transport, server, func(*http.Request) {})
	}, err
}
