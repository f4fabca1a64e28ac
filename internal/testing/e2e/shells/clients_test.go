package shells

import (
	"strings"
	"testing"

	"kcm/internal/testing/clients"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

// The file is on prod and the terminal on dev.
func TestEveryClientFollowsThePin(t *testing.T) {
	t.Parallel()
	kubeconfigs, host := map[string]string{}, testenv.New(t)
	for _, name := range []string{"dev", "prod"} {
		cluster := testcluster.Start(t, host, testcluster.Options{Name: name})
		cluster.AddConfigMap(t, "default", "name", map[string]string{"value": name})
		kubeconfigs[name] = cluster.Kubeconfig(t, name, cluster.AdminToken)
	}
	for _, d := range dialects {
		t.Run(d.name, func(t *testing.T) {
			m := newMachine(t, d)
			m.Write(t, m.Kubeconfig, kubeconfigs["prod"])
			m.Must(t, "kcm", "import", m.Write(t, "dev.yaml", kubeconfigs["dev"]))
			for _, client := range clients.Names {
				clients.Install(t, m.Env, client)
			}
			m.program("with-flag", `kubectl --kubeconfig "$KUBECONFIG" get configmap "$2" -o 'jsonpath={.data.value}'`)
			// Each of these would lead a client to prod.
			m.Set("KUBE_CONFIG_PATH", m.Kubeconfig)
			m.Set("KUBE_CTX", "prod")
			m.Set("HELM_KUBECONTEXT", "prod")

			s := m.open()
			reaches := func(want, command string) {
				t.Helper()
				s.run(command+" read name >reached", 0)
				if got := strings.TrimSpace(m.Read(t, "reached")); got != want {
					t.Errorf("%s reached %q, want %s", command, got, want)
				}
			}
			s.run("kcm use dev", 0)
			for _, client := range append([]string{"flag"}, clients.Names...) {
				reaches("dev", "with-"+client)
			}
			s.run("kubectl --context prod get configmap name -o yaml", 0, "value: prod")
			if d.name != "bash" {
				return // what follows does not depend on the shell
			}

			s.run("kcm unset", 0)
			for _, client := range clients.Names {
				s.run("! with-"+client+" read name", 0)
			}
			s.run("kcm use prod --global", 0)
			reaches("prod", "with-terraform")
			for _, client := range clients.Names {
				reaches("dev", "kcm exec dev -- with-"+client)
			}

			testenv.Need(t, "k9s")
			m.Write(t, ".config/k9s/config.yaml", "k9s: {skipLatestRevCheck: true}\n")
			s.run("kcm use dev", 0)
			s.term.Type("k9s --logoless --splashless --command context\r")
			s.await(`Context: +dev`)
			s.await(`prod`)
		})
	}
}
