package ssh

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

// usualPaths are where k3s, RKE2 and kubeadm keep the administrator's kubeconfig.
var usualPaths = []string{"/etc/rancher/k3s/k3s.yaml", "/etc/rancher/rke2/rke2.yaml", "/etc/kubernetes/admin.conf"}

// A target is a host, and the path on it if one was named.
type target struct {
	openssh.Destination
	path string
}

// parseTarget reads scp's two forms: [USER@]HOST[:PATH] and ssh://[USER@]HOST[:PORT][/PATH].
func parseTarget(s string) (target, error) {
	host, file := splitTarget(s)
	destination, err := openssh.Parse(host)
	switch {
	case err != nil:
	case strings.ContainsFunc(file, unicode.IsControl):
		err = errors.New("the path holds a control character")
	case file != "" && strings.Trim(file, "0123456789") == "":
		return target{}, hint.With(fmt.Errorf("%q names the file %s", s, file), "for a port, write ssh://%s", s)
	}
	if err != nil {
		return target{}, hint.With(fmt.Errorf("cannot use %q: %w", secret.URL(s), err),
			"write [USER@]HOST[:PATH], or ssh://[USER@]HOST:PORT[/PATH]")
	}
	return target{destination, file}, nil
}

func splitTarget(s string) (host, file string) {
	at := 0
	if rest, ok := strings.CutPrefix(s, "ssh://"); ok {
		if at = strings.Index(rest, "/"); at < 0 || rest[at:] == "/" {
			return strings.TrimSuffix(rest, "/"), ""
		}
		return rest[:at], rest[at:]
	}
	// The colons of an IPv6 address stand in brackets.
	if open := strings.Index(s, "["); open >= 0 && open < strings.Index(s, ":") {
		at = max(strings.Index(s, "]"), 0)
	}
	host, file, _ = strings.Cut(s[at:], ":")
	return s[:at] + host, file
}

func (t target) paths() []string {
	if t.path == "" {
		return usualPaths
	}
	return []string{t.path}
}

// scope keeps the name that the user gave. Two aliases may have one HostName
// behind different jump hosts, so that would not tell them apart.
func (t target) scope() string {
	switch {
	case t.path == "":
		return t.Place()
	case path.IsAbs(t.path):
		return t.Place() + ":" + t.path
	}
	return t.String() + ":" + t.path // each user has a home of their own
}

// name returns a context's default name: the host, after whatever tells it apart there.
func (t target) name(context string) string {
	name := t.Host
	if t.Port != "" {
		name += "-" + t.Port
	}
	if context != "default" && context != "kubernetes-admin@kubernetes" {
		return context + "." + name
	}
	if t.path != "" && !slices.Contains(usualPaths, t.path) {
		file := path.Base(t.path)
		return strings.TrimSuffix(file, path.Ext(file)) + "." + name
	}
	return name
}
