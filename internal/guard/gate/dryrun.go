package gate

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"
)

// maxOptions is far more than the options of a deletion need.
const maxOptions = 64 << 10

// protobufMagic begins every object that Kubernetes sends as protobuf.
var protobufMagic = []byte("k8s\x00")

// isDryRun reports whether the server will treat a write as a dry run.
func isDryRun(r *http.Request, t target) bool {
	inQuery := asksDryRun(r.URL.Query()["dryRun"])
	switch {
	case r.Method == http.MethodPost && t.isPod("eviction"):
		return inQuery || isDryEviction(r)
	case r.Method == http.MethodPost && t.isPod("binding"):
		return inQuery
	case !t.hasDryRun():
		return false
	case r.Method != http.MethodDelete:
		return inQuery
	}
	// With a body, a DELETE takes all its options from there and ignores the query.
	body, ok := peekBody(r)
	if !ok {
		return false
	}
	if len(body) == 0 {
		return inQuery && !r.URL.Query().Has("ignoreStoreReadErrorWithClusterBreakingPotential")
	}
	options, ok := decodeDeleteOptions(body)
	if !ok || !isDryDeletion(options) {
		return false
	}
	options.TypeMeta = metav1.TypeMeta{}
	return replaceBody(r, options)
}

// hasDryRun reports whether a dry run is known to change nothing. OpenShift carries some out.
func (t target) hasDryRun() bool {
	return slices.Contains(plainSubresources, t.subresource) && t.group != "project.openshift.io" && t.group != "image.openshift.io"
}

func asksDryRun(values []string) bool { return slices.Equal(values, []string{metav1.DryRunAll}) }

func isDryDeletion(options *metav1.DeleteOptions) bool {
	// Some servers skip the dry run when they are told to delete a corrupt object.
	return options != nil && asksDryRun(options.DryRun) && options.IgnoreStoreReadErrorWithClusterBreakingPotential == nil
}

// isDryEviction looks in the body, which is where "kubectl drain" asks for a dry run.
func isDryEviction(r *http.Request) bool {
	var eviction struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta     `json:"metadata"`
		DeleteOptions   *metav1.DeleteOptions `json:"deleteOptions"`
	}
	body, ok := peekBody(r)
	if !ok || kjson.UnmarshalCaseSensitivePreserveInts(body, &eviction) != nil {
		return false
	}
	return isDryDeletion(eviction.DeleteOptions) && replaceBody(r, eviction)
}

func decodeDeleteOptions(body []byte) (*metav1.DeleteOptions, bool) {
	options := &metav1.DeleteOptions{}
	wrapped, isProtobuf := bytes.CutPrefix(body, protobufMagic)
	if !isProtobuf {
		return options, kjson.UnmarshalCaseSensitivePreserveInts(body, options) == nil
	}
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(wrapped); err != nil {
		return nil, false
	}
	return options, options.Unmarshal(envelope.Raw) == nil
}

// peekBody returns a short body, and leaves it to be read again.
func peekBody(r *http.Request) ([]byte, bool) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxOptions+1))
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
	return body, err == nil && len(body) <= maxOptions
}

// replaceBody sends the server what the gate understood, so that the two cannot read
// one body differently.
func replaceBody[T any](r *http.Request, value T) bool {
	body, err := json.Marshal(value)
	if err != nil {
		return false
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	r.Header.Set("Content-Type", "application/json")
	r.Header.Del("Content-Encoding")
	return true
}
