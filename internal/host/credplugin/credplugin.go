// Package credplugin speaks both sides of the protocol between a Kubernetes client and
// its credential plugin: it answers a client, and it runs a plugin.
//
// A cached token is served through it before the large libraries start, so it must
// not import net or regexp.
package credplugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"kcm/internal/text/hint"
)

// The versions of the protocol that clients accept. Their fields are the same.
const (
	V1      = "client.authentication.k8s.io/v1"
	V1beta1 = "client.authentication.k8s.io/v1beta1"
)

// RequestVariable holds a client's request, in its plugin's environment.
const RequestVariable = "KUBERNETES_EXEC_INFO"

// A Credential is a token, a client certificate with its key in PEM, or both.
type Credential struct {
	// Expires is when the client is to ask again. Zero is never.
	Expires time.Time `json:"expirationTimestamp,omitzero"`
	Token   string    `json:"token,omitempty"`
	Cert    string    `json:"clientCertificateData,omitempty"`
	Key     string    `json:"clientKeyData,omitempty"`
}

// An execCredential is the protocol's one message. A request fills Spec, and a reply Status.
type execCredential struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Spec       struct {
		Cluster     json.RawMessage `json:"cluster,omitempty"`
		Interactive *bool           `json:"interactive,omitempty"`
	} `json:"spec"`
	Status Credential `json:"status,omitzero"`
}

// A Request is what a client tells its plugin.
type Request struct {
	Version string
	// Interactive says that the plugin may ask a person on its standard input.
	Interactive bool
	// Cluster describes the server, for an entry with provideClusterInfo.
	Cluster json.RawMessage
}

// Received returns the request of the client that runs this process, which is zero
// if there is none.
func Received() (Request, error) {
	var m execCredential
	if info := os.Getenv(RequestVariable); info != "" && json.Unmarshal([]byte(info), &m) != nil {
		return Request{}, hint.With(errors.New(RequestVariable+" is not an ExecCredential in JSON"), "unset it; kubectl sets it by itself")
	}
	return Request{m.APIVersion, m.Spec.Interactive != nil && *m.Spec.Interactive, m.Spec.Cluster}, nil
}

func (r Request) encode() ([]byte, error) {
	m := execCredential{Kind: "ExecCredential", APIVersion: r.Version}
	m.Spec.Cluster, m.Spec.Interactive = r.Cluster, &r.Interactive
	return json.Marshal(m)
}

// Version returns the version in which this process is to answer. Without a request
// it is v1beta1, as for the AWS CLI.
func Version() (string, error) {
	request, err := Received()
	switch {
	case err != nil:
		return "", err
	case request.Version == "":
		return V1beta1, nil
	case request.Version == V1, request.Version == V1beta1:
		return request.Version, nil
	}
	return "", hint.With(fmt.Errorf("the client asks for a credential of version %q", request.Version),
		"set apiVersion in the user's exec block to %s", V1beta1)
}

// NotAfter returns c with an expiry no later than limit. A zero limit is none.
func (c Credential) NotAfter(limit time.Time) Credential {
	if !limit.IsZero() && (c.Expires.IsZero() || limit.Before(c.Expires)) {
		c.Expires = limit
	}
	return c
}

// Write writes c as a plugin's reply, on one line.
func (c Credential) Write(w io.Writer, version string) error {
	c.Expires = c.Expires.UTC().Truncate(time.Second)
	return json.NewEncoder(w).Encode(execCredential{Kind: "ExecCredential", APIVersion: version, Status: c})
}

// Parse reads a plugin's reply in JSON, and reports whether a client could use it.
// It gives no cause, as a decoder's error can quote the token.
func Parse(reply []byte) (c Credential, version string, ok bool) {
	var m execCredential
	err := json.Unmarshal(reply, &m)
	if c = m.Status; err != nil || c.Token == "" && c.Cert == "" || (c.Cert == "") != (c.Key == "") {
		return Credential{}, "", false
	}
	return c, m.APIVersion, true
}
