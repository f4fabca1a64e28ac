package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testsshd"
)

// tunnels times one kubectl call through an open tunnel, and through "ssh -L" to the
// same sshd. With no network between them, any overhead shows in full.
func (b *bench) tunnels() {
	if !hasPrograms("tunnel", append(testsshd.Programs, "etcd", "kube-apiserver", "kubectl")...) {
		return
	}
	heading("`kubectl get namespaces` through an open tunnel", "Credential", "kcm's tunnel", "`ssh -L`", "Added")
	b.within(func(env *testenv.Env) {
		host := &testcluster.Host{Folder: filepath.Dir(env.Home), Abort: must}
		defer host.Close()
		cluster := testcluster.Start(host, env, testcluster.Options{})
		sshd, err := testsshd.Start(env)
		must(err)
		defer sshd.Close()
		server := strings.TrimPrefix(cluster.URL, "https://")
		forwarded, stop := forwardByHand(env, server)
		defer stop()
		defer env.Run("kcm", "tunnel", "stop")

		for _, c := range []struct {
			name string
			add  []string
		}{
			{"`kcm token eks`", []string{"sync", "eks", "--region", cluster.EKS.Region}},
			{"A static token", []string{"import", cluster.AdminKubeconfig, "--use"}},
		} {
			byHand, byKcm := filepath.Join(env.Home, "by-hand"), filepath.Join(env.Home, "by-kcm")
			must(os.WriteFile(byKcm, nil, 0o600))
			output(env.Command("kcm", append(c.add, "--kubeconfig", byKcm)...))
			plain, err := os.ReadFile(byKcm)
			must(err)
			must(os.WriteFile(byHand, []byte(strings.ReplaceAll(string(plain), server, forwarded)), 0o600))
			output(env.Command("kcm", "tunnel", "apply", "*", "--via", "ssh://"+testsshd.Alias, "--kubeconfig", byKcm))

			call := func(file string) trial {
				return func(int) *exec.Cmd { return env.Command("kubectl", "--kubeconfig", file, "get", "namespaces") }
			}
			times := b.race(call(byKcm), call(byHand))
			added := 100 * (times[0].Seconds()/times[1].Seconds() - 1)
			line(c.name, span(times[0]), span(times[1]), fmt.Sprintf("%.1f%%", added))
		}
	})
}

// forwardByHand returns the address at which "ssh -L" listens.
func forwardByHand(env *testenv.Env, server string) (address string, stop func()) {
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	address = spare.Addr().String()
	must(spare.Close())
	ssh := env.Command("ssh", "-N", "-L", address+":"+server, testsshd.Alias)
	must(ssh.Start())
	stop = func() { _, _ = ssh.Process.Kill(), ssh.Wait() }
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			must(conn.Close())
			return address, stop
		}
	}
	stop()
	panic(failure{fmt.Errorf("ssh does not listen on %s", address)})
}
