package ssh

import (
	"testing"

	"kcm/internal/cluster/tunnel/openssh"
	check "kcm/internal/testing/providertest"
)

func TestATargetIsReadAsScpReadsIt(t *testing.T) {
	for given, want := range map[string]struct {
		destination       openssh.Destination
		path, scope, name string
	}{
		"lab":                           {openssh.Destination{Host: "lab"}, "", "lab", "lab"},
		"me@corp@lab:":                  {openssh.Destination{User: "me@corp", Host: "lab"}, "", "lab", "lab"},
		"pi@lab:/srv/a:b[1].yaml":       {openssh.Destination{User: "pi", Host: "lab"}, "/srv/a:b[1].yaml", "lab:/srv/a:b[1].yaml", "a:b[1].lab"},
		"pi@lab:~/.kube/config":         {openssh.Destination{User: "pi", Host: "lab"}, "~/.kube/config", "pi@lab:~/.kube/config", "config.lab"},
		"lab:/etc/rancher/k3s/k3s.yaml": {openssh.Destination{Host: "lab"}, usualPaths[0], "lab:" + usualPaths[0], "lab"},
		"[2001:db8::1]:k.yaml":          {openssh.Destination{Host: "2001:db8::1"}, "k.yaml", "[2001:db8::1]:k.yaml", "k.2001:db8::1"},
		"ssh://pi@lab:2222/":            {openssh.Destination{User: "pi", Host: "lab", Port: "2222"}, "", "lab:2222", "lab-2222"},
		"ssh://lab/srv/k.yaml":          {openssh.Destination{Host: "lab"}, "/srv/k.yaml", "lab:/srv/k.yaml", "k.lab"},
	} {
		got, err := parseTarget(given)
		if err != nil || got != (target{want.destination, want.path}) || got.scope() != want.scope || got.name("default") != want.name {
			t.Errorf("%s gave %#v, scope %q, name %q, error %v", given, got, got.scope(), got.name("default"), err)
		}
	}
}

func TestAMalformedTargetIsRefused(t *testing.T) {
	for _, given := range []string{
		"", ":path", "-v", "@lab", "-l@lab", "a b", "a`b`", "a%h", "lab:22", "lab:a\nb", "ssh://lab:0", "ssh://lab:x",
		"ssh://me:" + check.Secret + "@lab",
	} {
		check.Explains(t, Provider{Targets: []string{given}}.Validate())
	}
}
