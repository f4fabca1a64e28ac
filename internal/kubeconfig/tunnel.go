package kubeconfig

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/host/credplugin"
	"kcm/internal/kubeconfig/route"
	"kcm/internal/text/hint"
)

const tunnelInstallHint = "This context opens its tunnel with kcm. Install kcm and put it on PATH."

// A Tunnel is what a user entry says about the way to its cluster.
type Tunnel struct {
	route.Route
	By route.Origin
	// Command is the path of kcm.
	Command string
}

// Wrap returns a user whose plugin opens the tunnel and then presents u's
// credential. A tunnel that u has is replaced, and a nil tunnel only takes it away.
// The paths in u must be absolute.
func (t *Tunnel) Wrap(u *api.AuthInfo) (*api.AuthInfo, error) {
	switch u = WithoutTunnel(u); {
	case t == nil:
		return u, nil
	case u.AuthProvider != nil:
		err := fmt.Errorf("clients run no plugin beside the auth-provider %s, so nothing would open a tunnel", u.AuthProvider.Name)
		return nil, hint.With(err, "change the user to an exec plugin, such as kubelogin")
	case u.Username != "":
		err := errors.New("clients run no plugin beside a password, so nothing would open a tunnel")
		return nil, hint.With(err, "give the user a token instead")
	}
	u = u.DeepCopy()
	call := route.Call{Route: t.Route, By: t.By}
	if u.Exec != nil {
		call.Plugin = append([]string{u.Exec.Command}, u.Exec.Args...)
	} else {
		u.Exec = &api.ExecConfig{
			APIVersion: credplugin.V1beta1, InteractiveMode: api.IfAvailableExecInteractiveMode, InstallHint: tunnelInstallHint,
		}
	}
	u.Exec.Command, u.Exec.Args = t.Command, call.Args()
	for _, v := range []api.ExecEnvVar{
		{Name: route.Token, Value: u.Token},
		{Name: route.TokenFile, Value: u.TokenFile},
		{Name: route.Cert, Value: base64.StdEncoding.EncodeToString(u.ClientCertificateData)},
		{Name: route.CertFile, Value: u.ClientCertificate},
		{Name: route.Key, Value: base64.StdEncoding.EncodeToString(u.ClientKeyData)},
		{Name: route.KeyFile, Value: u.ClientKey},
	} {
		if v.Value != "" {
			u.Exec.Env = append(u.Exec.Env, v)
		}
	}
	u.Token, u.TokenFile = "", ""
	u.ClientCertificateData, u.ClientCertificate = nil, ""
	u.ClientKeyData, u.ClientKey = nil, ""
	return u, nil
}

// TunnelOf returns a user's tunnel, or nil.
func TunnelOf(u *api.AuthInfo) *Tunnel {
	_, t := unwrap(u)
	return t
}

// WithoutTunnel is the reverse of [Tunnel.Wrap]. For a user without a tunnel it returns
// u itself. To learn one thing about a user, see [Auth] and the functions beside it.
func WithoutTunnel(u *api.AuthInfo) *api.AuthInfo {
	plain, _ := unwrap(u)
	return plain
}

// unwrap is the one place that takes a user and its tunnel apart.
func unwrap(u *api.AuthInfo) (*api.AuthInfo, *Tunnel) {
	if u == nil || u.Exec == nil {
		return u, nil
	}
	call, ok := route.Parse(u.Exec.Args)
	if !ok {
		return u, nil
	}
	plain, err := withStaticCredential(u)
	if err != nil {
		return u, nil
	}
	if len(call.Plugin) == 0 {
		plain.Exec = nil
	} else {
		plain.Exec.Command, plain.Exec.Args = call.Plugin[0], call.Plugin[1:]
	}
	return plain, &Tunnel{Route: call.Route, By: call.By, Command: u.Exec.Command}
}

// withStaticCredential moves a credential from the exec variables back to its
// fields. One that "kubectl config set-credentials" has put there since is newer.
func withStaticCredential(u *api.AuthInfo) (*api.AuthInfo, error) {
	u = u.DeepCopy()
	held := map[string]string{}
	for _, v := range u.Exec.Env {
		held[v.Name] = v.Value
	}
	u.Exec.Env = slices.DeleteFunc(u.Exec.Env, func(v api.ExecEnvVar) bool {
		return strings.HasPrefix(v.Name, route.VariablePrefix)
	})
	if cmp.Or(u.Token, u.TokenFile) == "" {
		u.Token, u.TokenFile = held[route.Token], held[route.TokenFile]
	}
	if len(u.ClientCertificateData) > 0 || u.ClientCertificate != "" {
		return u, nil
	}
	u.ClientCertificate, u.ClientKey = held[route.CertFile], held[route.KeyFile]
	for name, field := range map[string]*[]byte{route.Cert: &u.ClientCertificateData, route.Key: &u.ClientKeyData} {
		data, err := base64.StdEncoding.DecodeString(held[name])
		if err != nil {
			return nil, err
		}
		if len(data) > 0 {
			*field = data
		}
	}
	return u, nil
}
