package live

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/kubeconfig/route"
	"kcm/internal/text/hint"
)

// A Credential is an ExecCredential, as a plugin prints it.
type Credential []byte

type execCredential struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Status     status `json:"status"`
}

type status struct {
	Token   string    `json:"token,omitempty"`
	Cert    string    `json:"clientCertificateData,omitempty"`
	Key     string    `json:"clientKeyData,omitempty"`
	Expires time.Time `json:"expirationTimestamp,omitzero"`
}

// Fetch returns the entry's own credential. As in client-go, a static one wins over
// a plugin. The plugin gets this process's input and standard error. If it fails,
// the error is an [exec.ExitError].
func Fetch(plugin []string) (Credential, error) {
	static, err := readStatic()
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot read the context's credential: %w", err), "put it back, or sync again")
	}
	if static.Token != "" || static.Cert != "" {
		version, err := warm.Version(os.Getenv("KUBERNETES_EXEC_INFO"))
		if err != nil {
			return nil, err
		}
		return json.Marshal(execCredential{"ExecCredential", version, static})
	}
	if len(plugin) == 0 {
		return nil, hint.With(errors.New("the context has no credential"), "sync it again with --force")
	}
	var output bytes.Buffer
	cmd := exec.Command(plugin[0], plugin[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, &output, os.Stderr
	if err := cmd.Start(); err != nil {
		return nil, hint.With(fmt.Errorf("cannot run the credential plugin: %w", err), "install it, or sync again")
	}
	if err := cmd.Wait(); err != nil {
		return nil, err
	}
	return output.Bytes(), nil
}

// HasStatic reports whether the entry's variables hold a credential.
func HasStatic() bool {
	return os.Getenv(route.Token)+os.Getenv(route.TokenFile)+os.Getenv(route.Cert)+os.Getenv(route.CertFile) != ""
}

func readStatic() (s status, err error) {
	if s.Cert, err = readPEM(route.Cert, route.CertFile); err != nil {
		return s, err
	}
	if s.Key, err = readPEM(route.Key, route.KeyFile); err != nil {
		return s, err
	}
	s.Token = os.Getenv(route.Token)
	if path := os.Getenv(route.TokenFile); path != "" {
		// As in client-go, the file is newer than a token beside it.
		data, err := os.ReadFile(path)
		if s.Token = cmp.Or(strings.TrimSpace(string(data)), s.Token); s.Token == "" {
			return s, cmp.Or(err, errors.New(path+" is empty"))
		}
	}
	return s, nil
}

func readPEM(dataVariable, fileVariable string) (string, error) {
	if path := os.Getenv(fileVariable); path != "" {
		data, err := os.ReadFile(path)
		return string(data), err
	}
	data, err := base64.StdEncoding.DecodeString(os.Getenv(dataVariable))
	if err != nil {
		return "", errors.New(dataVariable + " is not base64")
	}
	return string(data), nil
}

// For returns c with an expiry before the tunnel can end. A client runs its plugin
// again only after expiry, so one that pauses would otherwise find the port closed.
func (c Credential) For(tunnel Record) Credential {
	var parsed execCredential
	if json.Unmarshal(c, &parsed) != nil || parsed.Status.Token+parsed.Status.Cert == "" {
		return c // the client is the judge of anything else
	}
	limit := time.Now().Add(tunnel.Idle / 2).UTC().Truncate(time.Second)
	if expires := parsed.Status.Expires; !expires.IsZero() && expires.Before(limit) {
		return c
	}
	parsed.Status.Expires = limit
	limited, err := json.Marshal(parsed)
	if err != nil {
		return c
	}
	return limited
}
