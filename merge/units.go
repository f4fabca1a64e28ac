package merge

import (
	"encoding/json"
	"slices"
	"strings"

	"kcm/internal/kubeconfig"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// A unit is a part of an entry that is merged as a whole. Its name and its hash
// are stored in marks, so neither may ever change.
type unit[T any] struct {
	name string
	// values are the decoded fields, less those that kubectl fills with defaults.
	values func(*T) []string
	copy   func(dst, src *T)
	// An optional unit stays as it is when the provider does not set it.
	optional bool
}

// hash returns "" for a unit that is not set.
func (u unit[T]) hash(entry *T) string { return kubeconfig.UnitHash(u.values(entry)...) }

func flag(set bool) string {
	if set {
		return "true"
	}
	return ""
}

func field[T any](name string, optional bool, of func(*T) *string) unit[T] {
	return unit[T]{name, func(e *T) []string { return []string{*of(e)} }, func(dst, src *T) { *of(dst) = *of(src) }, optional}
}

// sortedJSON spells any JSON value as clientcmd hands it back.
func sortedJSON(data []byte) string {
	var value any
	if json.Unmarshal(data, &value) == nil {
		data, _ = json.Marshal(value) // what was decoded can be encoded
	}
	return string(data)
}

// execExtension is the cluster extension that kubectl hands to an exec plugin.
const execExtension = "client.authentication.k8s.io/exec"

var (
	serverUnit = field(kubeconfig.ServerUnit, false, func(c *api.Cluster) *string { return &c.Server })

	clusterUnits = []unit[api.Cluster]{
		serverUnit,
		{kubeconfig.TrustUnit, kubeconfig.TrustValues, func(dst, src *api.Cluster) {
			dst.CertificateAuthorityData, dst.CertificateAuthority = src.CertificateAuthorityData, src.CertificateAuthority
			dst.InsecureSkipTLSVerify = src.InsecureSkipTLSVerify
		}, false},
		field("proxy-url", true, func(c *api.Cluster) *string { return &c.ProxyURL }),
		field("tls-server-name", false, func(c *api.Cluster) *string { return &c.TLSServerName }),
		{"disable-compression", func(c *api.Cluster) []string { return []string{flag(c.DisableCompression)} },
			func(dst, src *api.Cluster) { dst.DisableCompression = src.DisableCompression }, false},
		{"exec-config", func(c *api.Cluster) []string {
			if raw, ok := c.Extensions[execExtension].(*runtime.Unknown); ok {
				return []string{sortedJSON(raw.Raw)}
			}
			return nil
		}, func(dst, src *api.Cluster) {
			if dst.Extensions == nil {
				dst.Extensions = map[string]runtime.Object{}
			}
			dst.Extensions[execExtension] = src.Extensions[execExtension]
		}, true},
	}

	contextUnits = []unit[api.Context]{field("namespace", true, func(c *api.Context) *string { return &c.Namespace })}

	credentialUnit = unit[api.AuthInfo]{"credential", credentialValues, copyCredential, false}

	impersonationUnit = unit[api.AuthInfo]{"impersonation", func(u *api.AuthInfo) []string {
		values := append([]string{u.Impersonate, u.ImpersonateUID}, u.ImpersonateGroups...)
		for _, key := range sortedKeys(u.ImpersonateUserExtra) {
			values = append(append(values, key), u.ImpersonateUserExtra[key]...)
		}
		return values
	}, func(dst, src *api.AuthInfo) {
		dst.Impersonate, dst.ImpersonateUID = src.Impersonate, src.ImpersonateUID
		dst.ImpersonateGroups, dst.ImpersonateUserExtra = src.ImpersonateGroups, src.ImpersonateUserExtra
	}, false}
)

func credentialValues(u *api.AuthInfo) []string {
	values := []string{
		string(u.ClientCertificateData), u.ClientCertificate, string(u.ClientKeyData), u.ClientKey,
		u.Token, u.TokenFile, u.Username, u.Password,
	}
	if p := u.AuthProvider; p != nil {
		values = append(values, "auth-provider", p.Name)
		for _, key := range sortedKeys(p.Config) {
			values = append(values, key, p.Config[key])
		}
	}
	if u.Exec != nil {
		values = append(append(values, "exec", u.Exec.APIVersion, u.Exec.Command), u.Exec.Args...)
	}
	return values
}

// copyCredential leaves dst its exec variables, which are units of their own.
func copyCredential(dst, src *api.AuthInfo) {
	old, from := dst.Exec, src.DeepCopy()
	dst.ClientCertificateData, dst.ClientCertificate = from.ClientCertificateData, from.ClientCertificate
	dst.ClientKeyData, dst.ClientKey = from.ClientKeyData, from.ClientKey
	dst.Token, dst.TokenFile, dst.Username, dst.Password = from.Token, from.TokenFile, from.Username, from.Password
	dst.AuthProvider, dst.Exec = from.AuthProvider, from.Exec
	if old != nil && dst.Exec != nil {
		dst.Exec.Env = old.Env
	}
}

const envPrefix = "env."

func envUnit(name string) unit[api.AuthInfo] {
	isIt := func(v api.ExecEnvVar) bool { return v.Name == name }
	values := func(u *api.AuthInfo) []string {
		if u.Exec != nil {
			for _, v := range slices.Backward(u.Exec.Env) {
				if isIt(v) {
					return []string{name, v.Value}
				}
			}
		}
		return nil
	}
	return unit[api.AuthInfo]{envPrefix + name, values, func(dst, src *api.AuthInfo) {
		if dst.Exec == nil {
			return
		}
		at := slices.IndexFunc(dst.Exec.Env, isIt)
		env := slices.DeleteFunc(slices.Clone(dst.Exec.Env), isIt)
		if at < 0 {
			at = len(env)
		}
		if v := values(src); v != nil {
			env = slices.Insert(env, at, api.ExecEnvVar{Name: name, Value: v[1]})
		}
		dst.Exec.Env = env
	}, false}
}

// userUnits returns the units of a user that the provider sets now or set before.
func userUnits(want *api.AuthInfo, last map[string]string) []unit[api.AuthInfo] {
	var names []string
	if want.Exec != nil {
		for _, v := range want.Exec.Env {
			names = append(names, v.Name)
		}
	}
	for _, key := range sortedKeys(last) {
		if name, ok := strings.CutPrefix(key, envPrefix); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	units := []unit[api.AuthInfo]{credentialUnit, impersonationUnit}
	for _, name := range names {
		units = append(units, envUnit(name))
	}
	return units
}

// kubectl may make a path relative when it rewrites an entry, so entries are
// compared with their paths resolved.

func resolvedCluster(c *api.Cluster, d *document) *api.Cluster {
	resolved := *c
	resolve(clientcmd.GetClusterFileReferences(&resolved), d.Path)
	return &resolved
}

func resolvedUser(u *api.AuthInfo, d *document) *api.AuthInfo {
	resolved := u.DeepCopy()
	resolve(clientcmd.GetAuthInfoFileReferences(resolved), d.Path)
	return resolved
}

// An outcome names the units that a merge updated, those where only the user
// made a change, and those where both sides did.
type outcome struct{ updated, edited, conflicts []string }

// threeWay merges want into entry, of which have is the resolved form. last
// holds the hashes of what the provider wrote before; the result, those to store.
func threeWay[T any](o *outcome, units []unit[T], entry, have, want *T, last map[string]string, force bool) map[string]string {
	hashes := map[string]string{}
	for _, u := range units {
		ours, theirs, base := u.hash(have), u.hash(want), last[u.name]
		switch {
		case theirs == "" && (u.optional || base == ""):
		case ours == theirs:
			base = theirs
		case ours == base || force:
			u.copy(entry, want)
			base = theirs
			o.updated = append(o.updated, u.name)
		case theirs == base:
			o.edited = append(o.edited, u.name)
		default:
			o.conflicts = append(o.conflicts, u.name)
		}
		if base != "" {
			hashes[u.name] = base
		}
	}
	return hashes
}
