package warm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"kcm/internal/text/hint"
)

const (
	v1      = "client.authentication.k8s.io/v1"
	v1beta1 = "client.authentication.k8s.io/v1beta1"
)

// Version returns the API version that a client asks for in the value of
// KUBERNETES_EXEC_INFO. Without one it is v1beta1, as for the AWS CLI.
func Version(execInfo string) (string, error) {
	var asked struct {
		APIVersion string `json:"apiVersion"`
	}
	if execInfo != "" && json.Unmarshal([]byte(execInfo), &asked) != nil {
		return "", hint.With(errors.New("KUBERNETES_EXEC_INFO is not an ExecCredential in JSON"), "unset it; kubectl sets it by itself")
	}
	switch asked.APIVersion {
	case "":
		return v1beta1, nil
	case v1, v1beta1:
		return asked.APIVersion, nil
	}
	return "", hint.With(fmt.Errorf("the client asks for a credential of version %q", asked.APIVersion),
		"set apiVersion in the user's exec block to %s", v1beta1)
}

// Reply writes t as an ExecCredential.
func (t Token) Reply(w io.Writer, version string) error {
	type status struct {
		ExpirationTimestamp time.Time `json:"expirationTimestamp"`
		Token               string    `json:"token"`
	}
	return json.NewEncoder(w).Encode(struct {
		Kind       string   `json:"kind"`
		APIVersion string   `json:"apiVersion"`
		Spec       struct{} `json:"spec"`
		Status     status   `json:"status"`
	}{Kind: "ExecCredential", APIVersion: version, Status: status{t.Expires, t.Value}})
}
