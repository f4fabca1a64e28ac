//go:build linux

package tunnels

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

// onHost makes this the only kubeconfig on the sshd's host, and returns its path here.
func (u user) onHost(path string) string {
	for _, folder := range []string{"etc/rancher", "etc/kubernetes", "bin/sudo"} {
		check.Must(u, os.RemoveAll(filepath.Join(u.sshd.Root, folder)))
	}
	credential := api.AuthInfo{ClientCertificateData: []byte(u.cluster.ClientCert), ClientKeyData: []byte(u.cluster.ClientKey)}
	return u.Write(u, filepath.Join(u.sshd.Root, path), u.kubeconfigWith("default", credential))
}

// hasSudo gives the host a stand-in for sudo, which can lift a file's permissions for one command.
func (u user) hasSudo(script string) {
	check.Must(u, os.Chmod(u.Write(u, filepath.Join(u.sshd.Root, "bin", "sudo"), "#!/bin/sh\n"+script+"\n"), 0o700))
}

func TestSyncSSH(t *testing.T) {
	s := newSite(t)
	s.test(t, "each usual path is found, and its loopback server reached", func(u user) {
		for _, path := range []string{"etc/rancher/k3s/k3s.yaml", "etc/rancher/rke2/rke2.yaml", "etc/kubernetes/admin.conf"} {
			u.onHost(path)
			u.runs("kcm sync ssh bastion --prune --use", "added", "via "+hop)
			u.is(testcluster.CertifiedUser)
			u.runs("kcm sync ssh bastion", "nothing written")
		}
		u.runs("kcm ls -o json", `"auth": "certificate"`, "certExpiry")
		u.runs("kcm export bastion >shared.yaml; KUBECONFIG=other kcm import shared.yaml; KUBECONFIG=other kcm tunnel apply")
		u.runs("KUBECONFIG=other kubectl --context bastion auth whoami", testcluster.CertifiedUser)
	})
	s.test(t, "sudo is used only if it must be", func(u user) {
		file := u.onHost("etc/rancher/k3s/k3s.yaml")
		u.hasSudo(`touch ~/used; echo "sudo: a password is required" >&2; exit 1`)
		u.runs("kcm sync ssh bastion", "1 added")
		if _, err := os.Stat(filepath.Join(u.sshd.Root, "home", "used")); err == nil {
			u.Error("sudo ran for a readable file")
		}
		for _, closed := range []string{file, filepath.Dir(file)} {
			check.Must(u, os.Chmod(closed, 0))
			u.hasSudo(`echo "sudo: a password is required" >&2; exit 1`)
			u.fails("kcm sync ssh bastion --prune", "cannot read /etc/rancher/k3s/k3s.yaml", "a password is required")
			inside := strings.TrimPrefix(closed, u.sshd.Root)
			u.hasSudo(`[ "$1" = -n ] || exit 1; shift; chmod 700 ` + inside + `; "$@"; chmod 0 ` + inside)
			u.runs("kcm sync ssh bastion --prune", "1 unchanged")
			check.Must(u, os.Chmod(closed, 0o700))
		}
	})
	s.test(t, "ssh's questions reach the terminal", func(u user) {
		u.onHost("etc/rancher/k3s/k3s.yaml")
		defer u.Write(u, u.sshd.KnownHosts, u.Read(u, u.sshd.KnownHosts))
		check.Must(u, os.Remove(u.sshd.KnownHosts))
		terminal := testterm.NewSilent(u, 120, 30)
		wait := terminal.Start(u.network.Command("kcm", "sync", "ssh", "bastion"))
		terminal.Await("yes/no")
		terminal.Type("yes\r")
		terminal.Await("1 added")
		if code := wait(); code != 0 {
			u.Errorf("exit code %d after:\n%s", code, terminal.Output())
		}
	})
	s.test(t, "names and paths stay data", func(u user) {
		name := `it's $(touch ran) a; b*.yaml`
		u.onHost("home/" + name)
		r := testenv.Run(u.network.Command("kcm", "sync", "ssh", "bastion:~/"+name, "--alias", "odd"))
		if _, err := os.Stat(filepath.Join(u.sshd.Root, "home", "ran")); r.Code != 0 || err == nil {
			u.Errorf("the sync gave %v", r)
		}
		logins := u.logins()
		for _, host := range []string{"-- -oProxyCommand=true", "'a;b'", "'$(true)@bastion'", "bastion:22"} {
			u.fails("kcm sync ssh "+host, "hint")
		}
		if logins() != 0 {
			u.Error("a malformed name reached ssh")
		}
	})
	s.test(t, "filters, saving and pruning", func(u user) {
		file := u.onHost("etc/rancher/k3s/k3s.yaml")
		u.runs("kcm sync ssh bastion-1 bastion-2 bastion-3 --exclude '*-3' --prune --save lab", "2 added")
		u.runs("kubectl --context bastion-1 get ns && kubectl --context bastion-2 get ns")
		if all := u.tunnels(); len(all) != 2 || all[0].Port == all[1].Port {
			u.Errorf("the tunnels are %+v", all)
		}
		check.Must(u, os.Remove(file))
		u.sshd.Refuse(true)
		u.fails("kcm sync", "ssh bastion-1")
		u.sshd.Refuse(false)
		u.runs("kcm sync ssh bastion-1", "1 gone")
		u.fails("kcm sync ssh bastion-4", "there is no kubeconfig at /etc/rancher/k3s/k3s.yaml")
		u.fails("kcm sync", "2 removed", "bastion-3")
	})
	s.test(t, "without a tunnel the server gets the host's name", func(u user) {
		file := u.onHost("etc/rancher/k3s/k3s.yaml")
		u.Write(u, file, strings.Replace(u.Read(u, file), "127.0.0.1", "localhost", 1))
		u.runs("kcm sync ssh bastion --via none")
		got := u.Read(u, u.Kubeconfig)
		if !strings.Contains(got, u.cluster.URL) || !strings.Contains(got, "tls-server-name: localhost") || strings.Contains(got, "proxy-url") {
			u.Errorf("the file is:\n%s", got)
		}
	})
	s.test(t, "a host names no program or file of this machine", func(u user) {
		file := u.onHost("etc/kubernetes/admin.conf")
		u.Write(u, file, u.kubeconfigWith("default", api.AuthInfo{TokenFile: "/etc/token"}))
		u.fails("kcm sync ssh bastion", "the host's file /etc/token")
		u.Write(u, file, u.kubeconfigWith("default", api.AuthInfo{Exec: &api.ExecConfig{Command: "true", APIVersion: "client.authentication.k8s.io/v1beta1"}}))
		u.fails("kcm sync ssh bastion", "would run on this machine")
	})
}
