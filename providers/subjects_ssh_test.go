//go:build linux

package providers_test

import (
	"os"
	"path/filepath"
	"testing"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testsshd"
	"kcm/merge"
	"kcm/providers/ssh"
)

func init() { subjects["ssh"] = sshSubject }

func sshSubject(t *testing.T, env *testenv.Env) subject {
	testenv.Long(t, "logs in many times")
	for _, program := range testsshd.Programs {
		testenv.Need(t, program)
	}
	if r := env.Run("unshare", "-rm", "true"); r.Code != 0 {
		testenv.Missing(t, "an unshare that may make namespaces")
	}
	sshd, err := testsshd.Start(env)
	check.Must(t, err)
	t.Cleanup(sshd.Close)
	path := func(name string) string { return filepath.Join(sshd.Root, "home", name+".yaml") }
	holds := func(h hosts) {
		sshd.Refuse(false)
		check.Must(t, os.RemoveAll(path("a")))
		check.Must(t, os.RemoveAll(path("b")))
		for name, host := range h {
			env.Write(t, path(name), kubeconfigOf(name, host))
		}
	}
	p := ssh.Provider{Targets: []string{"bastion:a.yaml", "bastion:b.yaml"}}
	for _, scope := range p.Targets {
		p.Known = append(p.Known, merge.Context{Provider: "ssh", Scope: scope})
	}
	return subject{p, holds, map[string]func(){
		"a host that is down": func() { sshd.Refuse(true) },
		"an empty file":       func() { env.Write(t, path("a"), "") },
		"a damaged file":      func() { env.Write(t, path("a"), "contexts: [") },
		"a closed file":       func() { check.Must(t, os.WriteFile(path("a"), nil, 0)) },
		"a folder":            func() { check.Must(t, os.Mkdir(path("a"), 0o700)) },
		"a dangling link":     func() { check.Must(t, os.Symlink("absent", path("a"))) },
	}}
}
