package live

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"kcm/internal/host/bounded"
	"kcm/internal/host/credplugin"
	"kcm/internal/kubeconfig/route"
	"kcm/internal/text/hint"
)

// A Reply is what a plugin prints.
type Reply []byte

// Fetch returns the entry's own credential. As in client-go, a static one wins over
// a plugin. The plugin gets this process's input and standard error, and fails as
// [credplugin.Plugin.Run] says.
func Fetch(ctx context.Context, plugin []string) (Reply, error) {
	static, err := readStatic()
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot read the context's credential: %w", err), "put it back, or sync again")
	}
	if static.Token != "" || static.Cert != "" {
		version, err := credplugin.Version()
		if err != nil {
			return nil, err
		}
		var reply bytes.Buffer
		err = static.Write(&reply, version)
		return reply.Bytes(), err
	}
	if len(plugin) == 0 {
		return nil, hint.With(errors.New("the context has no credential"), "sync it again with --force")
	}
	request, _ := credplugin.Received() // One that cannot be read reaches the plugin as it is.
	reply, err := credplugin.Plugin{
		Command: plugin[0], Args: plugin[1:], Request: request, Attended: true, Stdin: os.Stdin, Stderr: os.Stderr,
	}.Run(ctx)
	if _, failed := errors.AsType[*exec.ExitError](err); err == nil || failed || errors.Is(err, credplugin.ErrStopped) {
		return reply, err
	}
	return nil, hint.With(fmt.Errorf("cannot run the credential plugin: %w", err), "install it, or sync again")
}

// HasStatic reports whether the entry's variables hold a credential.
func HasStatic() bool {
	return os.Getenv(route.Token)+os.Getenv(route.TokenFile)+os.Getenv(route.Cert)+os.Getenv(route.CertFile) != ""
}

func readStatic() (s credplugin.Credential, err error) {
	if s.Cert, err = readPEM(route.Cert, route.CertFile); err != nil {
		return s, err
	}
	if s.Key, err = readPEM(route.Key, route.KeyFile); err != nil {
		return s, err
	}
	s.Token = os.Getenv(route.Token)
	if path := os.Getenv(route.TokenFile); path != "" {
		// As in client-go, the file is newer than a token beside it.
		data, err := bounded.File(path)
		if s.Token = cmp.Or(strings.TrimSpace(string(data)), s.Token); s.Token == "" {
			return s, cmp.Or(err, errors.New(path+" is empty"))
		}
	}
	return s, nil
}

func readPEM(dataVariable, fileVariable string) (string, error) {
	if path := os.Getenv(fileVariable); path != "" {
		data, err := bounded.File(path)
		return string(data), err
	}
	data, err := base64.StdEncoding.DecodeString(os.Getenv(dataVariable))
	if err != nil {
		return "", errors.New(dataVariable + " is not base64")
	}
	return string(data), nil
}

// For returns r with an expiry before the tunnel can end. A client runs its plugin
// again only after expiry, so one that pauses would otherwise find the port closed.
func (r Reply) For(tunnel Record) Reply {
	var limited bytes.Buffer
	credential, version, ok := credplugin.Parse(r)
	if !ok || credential.NotAfter(time.Now().Add(tunnel.Idle/2)).Write(&limited, version) != nil {
		return r // the client is the judge of anything else
	}
	return limited.Bytes()
}
