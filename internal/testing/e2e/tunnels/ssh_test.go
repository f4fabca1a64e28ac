//go:build linux

package tunnels

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

func TestThroughSSH(t *testing.T) {
	s := newSite(t)
	for name, run := range map[string]func(user){
		"only the hop reaches the cluster":         onlyTheHopReaches,
		"parallel calls share one tunnel":          parallelCallsShare,
		"every credential gets through":            everyCredential,
		"the cluster's name and CA are checked":    trustIsChecked,
		"a running client outlives a drop":         clientOutlivesDrop,
		"it ends when idle, and comes back":        endsWhenIdle,
		"a killed tunnel is replaced":              killedIsReplaced,
		"a failure names the hop":                  failureNamesHop,
		"ssh's questions reach the terminal":       questionsReachTerminal,
		"a port that is taken gives way":           takenPortGivesWay,
		"the guard works through it":               guardWorksThrough,
		"an upgraded connection goes through it":   upgradeGoesThrough,
		"a rule gives it":                          ruleGivesIt,
		"helm and the client libraries use it too": otherClients,
	} {
		s.test(t, name, run)
	}
}

func onlyTheHopReaches(u user) {
	u.runs("kcm sync eks --region us-east-1", "1 added")
	u.fails("kubectl auth whoami", "refused")
	u.runs("kcm sync eks --region us-east-1 --via "+hop, "updated", "via "+hop)
	if all := u.tunnels(); len(all) != 1 || all[0].State != "closed" {
		u.Fatalf("before the first call there is %+v", all)
	}
	u.is("user/default")
	u.runs("kcm tunnel ls", hop, "open", "test.us-east-1")
	u.runs("kcm ns", "kube-system")
	u.runs("kcm exec test.us-east-1.111122223333 -- kubectl get ns", "kube-system")
	u.runs(`bash -c 'eval "$(kcm init bash)"; kcm use test.us-east-1.111122223333 && kubectl get ns'`, "kube-system")
	u.runs("kcm doctor --online")
	u.runs("kcm sync eks --region us-east-1", "nothing written")
	u.runs("kcm sync eks --region us-east-1 --via none", "no tunnel")
	u.fails("kubectl auth whoami", "refused")
}

func parallelCallsShare(u user) {
	u.hasLab(hop)
	logins := u.logins()
	output := u.runs("for i in 1 2 3 4 5 6; do kubectl get --raw /healthz & done; wait; kubectl get --raw /healthz")
	if output != strings.Repeat("ok", 7) || logins() != 1 {
		u.Errorf("seven calls printed %q and made %d logins", output, logins())
	}
	// The tunnel must keep no pipe of its first caller's open.
	u.runs("kcm tunnel stop; kubectl get --raw /healthz 7>&1 | cat", "stopped 1 tunnel", "ok")
}

func everyCredential(u user) {
	reply := fmt.Sprintf(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}`, "'$SECRET'")
	check.Script(u, u.Env, "login", "echo '"+reply+"'")
	u.Write(u, ".kube/token", u.cluster.LimitedToken+"\n")
	u.Write(u, ".kube/cert.pem", u.cluster.ClientCert)
	u.Write(u, ".kube/key.pem", u.cluster.ClientKey)
	plugin := &api.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: api.NeverExecInteractiveMode,
		Command: "login", Env: []api.ExecEnvVar{{Name: "SECRET", Value: u.cluster.LimitedToken}},
	}
	for _, c := range []struct {
		who        string
		credential api.AuthInfo
	}{
		{testcluster.LimitedUser, api.AuthInfo{Token: u.cluster.LimitedToken}},
		{testcluster.LimitedUser, api.AuthInfo{TokenFile: "token"}},
		{testcluster.CertifiedUser, api.AuthInfo{ClientCertificateData: []byte(u.cluster.ClientCert), ClientKeyData: []byte(u.cluster.ClientKey)}},
		{testcluster.CertifiedUser, api.AuthInfo{ClientCertificate: "cert.pem", ClientKey: "key.pem"}},
		{testcluster.LimitedUser, api.AuthInfo{Exec: plugin}},
		{"auditor", api.AuthInfo{Token: u.cluster.AdminToken, Impersonate: "auditor"}},
	} {
		u.Write(u, u.Kubeconfig, u.kubeconfigWith("lab", c.credential))
		shown := u.runs("kcm tunnel apply lab --via " + hop + " --dry-run; kcm tunnel apply lab --via " + hop + "; kcm ls -o json")
		if strings.Contains(shown, u.cluster.LimitedToken) || strings.Contains(shown, u.cluster.AdminToken) || strings.Contains(shown, "LS0tLS1CRUdJTi") {
			u.Errorf("a credential is shown:\n%s", shown)
		}
		u.is(c.who) // this call opens the tunnel, and the next finds it open
		u.is(c.who)
		u.runs("kcm tunnel stop")
	}
	check.Script(u, u.Env, "login", "echo please log in >&2; exit 7")
	u.Write(u, u.Kubeconfig, u.kubeconfigWith("lab", api.AuthInfo{Exec: plugin}))
	u.fails("kcm tunnel apply lab --via "+hop+" && kubectl get --raw /healthz", "please log in", "exit code 7")
	u.fails("kubectl get --raw /healthz", "please log in", "exit code 7")
}

func trustIsChecked(u user) {
	u.hasLab(hop)
	u.fails("kubectl --tls-server-name other.invalid get ns", "x509")
	u.fails("kubectl --certificate-authority "+u.Write(u, "other.pem", u.cluster.ClientCert)+" get ns", "x509")
	u.fails("kubectl --server https://"+u.AWS.Host+" get ns", "this tunnel leads to another server")
}

// withProxy runs a script while one long-lived client, "kubectl proxy", serves the
// function "call". Its connection outlasts each call.
func (u user) withProxy(script string) string {
	return `rm -f serving; kubectl proxy --port 8001 >serving & trap "kill $!" EXIT
		call() { kubectl --kubeconfig /dev/null --server http://127.0.0.1:8001 get --raw /healthz; echo; }
		until [ -s serving ]; do sleep 0.05; done
		` + script
}

func clientOutlivesDrop(u user) {
	u.hasLab(hop)
	logins := u.logins()
	cmd := u.command(u.withProxy("while read -r _; do call; done"))
	var output syncBuffer
	cmd.Stdout, cmd.Stderr = &output, &output
	input, err := cmd.StdinPipe()
	check.Must(u, err)
	check.Must(u, cmd.Start())
	defer func() { _, _ = input.Close(), cmd.Wait() }()
	call := func(want string) {
		u.Helper()
		output.Reset()
		fmt.Fprintln(input)
		testterm.Await(u, want, output.String, func(seen string) bool { return strings.Contains(seen, want) })
	}
	call("ok\n")
	process := u.tunnels()[0].PID
	u.sshd.Drop()
	u.awaitState("down")
	call("ok\n")
	if now := u.tunnels()[0].PID; now != process || logins() != 2 {
		u.Errorf("process %d became %d, with %d logins", process, now, logins())
	}
	u.sshd.Refuse(true)
	u.sshd.Drop()
	u.awaitState("down")
	call("cannot open the tunnel via " + hop)
	u.sshd.Refuse(false)
	u.is("admin")
	call("ok\n")
}

func endsWhenIdle(u user) {
	u.hasLab(hop)
	u.runs("KCM_TUNNEL_IDLE=1s kubectl get --raw /healthz", "ok")
	u.awaitState("closed")
	open := func() string { _, n := u.sshd.Logins(); return fmt.Sprint(n) }
	testterm.Await(u, "the end of ssh", open, func(n string) bool { return n == "0" })

	// A client that has kept its credential must run the plugin again.
	output := u.runs("export KCM_TUNNEL_IDLE=2s\n" + u.withProxy("call; kcm tunnel stop >/dev/null; sleep 2; call"))
	if output != "ok\nok\n" {
		u.Errorf("a client that paused got %q", output)
	}
	u.fails("kcm tunnel stop; KCM_TUNNEL_IDLE=soon kubectl get ns", "KCM_TUNNEL_IDLE")
}

func killedIsReplaced(u user) {
	u.hasLab(hop)
	u.is("admin")
	check.Must(u, syscall.Kill(u.tunnels()[0].PID, syscall.SIGKILL))
	u.awaitState("closed")
	open := func() string { _, n := u.sshd.Logins(); return fmt.Sprint(n) }
	testterm.Await(u, "the end of ssh", open, func(n string) bool { return n == "0" })
	u.is("admin")
}

func failureNamesHop(u user) {
	u.hasLab(hop)
	u.sshd.Refuse(true)
	logins := u.logins()
	u.fails("kubectl get pods", "cannot open the tunnel via "+hop, `check that "ssh bastion" works`)
	if logins() != 1 {
		u.Errorf("one kubectl made %d logins", logins())
	}
	u.runs("kcm tunnel ls", "down")
	u.sshd.Refuse(false)
	u.is("admin")

	u.runs("kubectl config set-cluster lab --server https://127.0.0.1:1 && kcm tunnel apply", "updated")
	u.fails("kubectl get pods", "via "+hop+": it cannot reach 127.0.0.1:1", "firewall")

	u.runs("kcm tunnel apply lab --via ssh://nobody-here@bastion")
	u.fails("kubectl get pods", "via ssh://nobody-here@bastion", "Permission denied", "ssh-add")
}

func questionsReachTerminal(u user) {
	u.hasLab(hop)
	known := u.Read(u, u.sshd.KnownHosts)
	u.Must(u, "ssh-keygen", "-q", "-p", "-P", "", "-N", "open sesame", "-f", u.sshd.Key)
	defer u.Must(u, "ssh-keygen", "-q", "-p", "-P", "open sesame", "-N", "", "-f", u.sshd.Key)
	defer u.Write(u, u.sshd.KnownHosts, known)
	check.Must(u, os.Remove(u.sshd.KnownHosts))
	u.fails("setsid -w kubectl get ns", "Host key verification failed", "check the host's key")

	terminal := testterm.NewSilent(u, 120, 30)
	wait := terminal.Start(u.command("echo | kubectl get ns"))
	terminal.Await("yes/no")
	terminal.Type("yes\r")
	terminal.Await("passphrase")
	testterm.Await(u, "echo to be off", func() string { return u.Env.Run("stty", "-F", terminal.TTY.Name()).Stdout },
		func(modes string) bool { return strings.Contains(modes, "-echo") })
	terminal.Type("open sesame\r")
	terminal.Await("kube-system")
	if code := wait(); code != 0 || strings.Contains(terminal.Output(), "sesame") {
		u.Errorf("exit code %d after:\n%s", code, terminal.Output())
	}

	u.runs("kcm tunnel stop")
	terminal = testterm.NewSilent(u, 120, 30)
	wait = terminal.Start(u.network.Command("kcm", "tunnel", "open"))
	terminal.Await("passphrase")
	terminal.Type("\x03")
	if code := wait(); code != 130 || u.tunnels()[0].State != "closed" {
		u.Errorf("an interrupt gave exit code %d and %+v", code, u.tunnels())
	}
}

func takenPortGivesWay(u user) {
	u.hasLab(hop)
	port := u.tunnels()[0].Port
	occupy := fmt.Sprintf(`kubectl --kubeconfig %s proxy --port %d >listening & trap "kill $!" EXIT
		until [ -s listening ]; do sleep 0.05; done; rm listening
		`, u.cluster.AdminKubeconfig, port)
	u.fails(occupy+"kubectl get ns", fmt.Sprint("another program has its port, ", port), "kcm tunnel apply")
	u.runs(occupy+"kcm tunnel apply && kubectl get ns", "updated", "kube-system")
}

func guardWorksThrough(u user) {
	defer u.stopGate()
	u.runs("kcm sync eks --region us-east-1 --alias prod --via " + hop)
	u.runs("kcm protect prod --access read-only")
	u.fails("kubectl get ns", "kcm shell prod") // through the real file
	u.runs("kcm tunnel stop")
	u.runs("kcm exec prod --read-only -- kubectl auth whoami", "user/default")
	u.runs("kcm exec prod -- kubectl auth whoami", "user/default")
	u.fails("kcm exec prod -- kubectl create ns refused", "kcm unlock")
	u.runs("kcm exec prod --unlock --yes -- kubectl create ns allowed", "created")
	u.runs("kcm status", hop, "open")
	u.fails("kubectl get ns", "kcm shell prod") // also while the tunnel is open
	u.sshd.Drop()
	u.awaitState("down")
	u.runs(`bash -c 'eval "$(kcm init bash)"; kcm use prod --yes && kcm tunnel open && kubectl get ns'`, "allowed")

	u.runs("kcm tunnel stop")
	u.sshd.Refuse(true)
	u.fails("kcm exec prod -- kubectl get ns", "cannot open the tunnel via "+hop)
}

// With no node, the API server's answer to the upgrade is as far as an exec gets.
func upgradeGoesThrough(u user) {
	u.hasLab(hop)
	u.runs("kubectl run pending --image none")
	for _, websockets := range []string{"true", "false"} {
		u.fails("KUBECTL_REMOTE_COMMAND_WEBSOCKETS="+websockets+" kubectl exec pending -- true", "does not have a host assigned")
	}
}

func ruleGivesIt(u user) {
	u.Write(u, ".config/kcm/config.yaml", "contexts:\n- {accounts: ['111122223333'], via: '"+hop+"'}\n")
	u.runs("kcm sync eks --region us-east-1", "via "+hop)
	u.is("user/default")
}

func otherClients(u user) {
	u.hasLab(hop)
	testenv.Need(u, "helm")
	u.runs("helm list", "REVISION")

	// The tools' folder has the two client libraries.
	tools := filepath.Dir(filepath.Dir(testenv.Need(u, "kubectl")))
	if _, err := os.Stat(filepath.Join(tools, "node", "node_modules", "@kubernetes")); err != nil {
		testenv.Missing(u, "the Node client, beside a kubectl")
	}
	u.Write(u, "list.mjs", `import * as k8s from "`+tools+`/node/node_modules/@kubernetes/client-node/dist/index.js";
		const config = new k8s.KubeConfig();
		config.loadFromDefault();
		console.log((await config.makeApiClient(k8s.CoreV1Api).listNamespace()).items.map(n => n.metadata.name));`)
	u.runs("kcm tunnel stop; node list.mjs", "kube-system")

	// Python ignores proxy-url, so the manual has the script set it.
	u.Write(u, "list.py", `import os
from kubernetes import client, config
settings = client.Configuration()
config.load_kube_config(client_configuration=settings)
settings.proxy = os.environ["TUNNEL"]
print(client.CoreV1Api(client.ApiClient(settings)).list_namespace())
`)
	u.runs(`TUNNEL=$(kcm tunnel open) `+tools+`/bin/python list.py`, "kube-system")
}
