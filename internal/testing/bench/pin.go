//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	kcmconfig "kcm/internal/kubeconfig"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

func (b *bench) pins() {
	b.pinnedSwitches()
	b.promptAfterKubectl()
	b.pinnedClients()
	b.pinSpace()
}

// inBash returns a trial that runs a command several times in one bash, with each
// of two contexts in turn as its last word.
func (d desk) inBash(setUp, command string, times int) trial {
	script := fmt.Sprintf("set -e; %s; for ((i = 0; i < %d; i++)); do %s %s; %[3]s %[5]s; done",
		setUp, times/2, command, contextName(1), contextName(2))
	run := d.trial(strings.Fields(command)[0])
	return func(round int) *exec.Cmd {
		cmd := d.env.Command("bash", "--norc", "-c", script)
		cmd.Env = run(round).Env
		return cmd
	}
}

func (b *bench) pinnedSwitches() {
	heading("A pinned switch, through the shell function", "Contexts", "kcm", "kubectx", "Times faster")
	for _, contexts := range []int{20, 200, 2000} {
		b.within(func(env *testenv.Env) {
			const ours, theirs = 40, 4
			d := desk{env, kubeconfig(contexts)}
			times := b.race(d.inBash(`eval "$(kcm init bash)"`, "kcm use", ours), b.peer("kubectx", d.inBash("true", "kubectx", theirs)))
			kcm, kubectx := times[0]/ours, times[1]/theirs
			line(fmt.Sprint(contexts), span(kcm), span(kubectx), ratio(kubectx, kcm))
		})
	}
}

// syncFleet leaves 450 synced contexts in the kubeconfig: 150 clusters through three roles.
func syncFleet(env *testenv.Env) {
	_, err := env.AWS.AddFleet(standin.Fleet{Accounts: 40, Clusters: 150, MoreRoles: []string{"ReadOnly", "Developer"}}, env.Home)
	must(err)
	output(env.Command("kcm", "sync", "eks", "--sso-session", standin.FleetSession))
	if n := strings.Count(output(env.Command("kcm", "ls", "-o", "name")), "\n"); n != 450 {
		must(fmt.Errorf("the sync wrote %d contexts of 450", n))
	}
}

func (b *bench) promptAfterKubectl() {
	if !hasPrograms("the prompt after kubectl", "kubectl") {
		return
	}
	heading("The prompt after `kubectl config set-context`, with 450 synced contexts", "It changes", "kubectl", "The prompt", "Prompt / kubectl")
	for _, change := range [][2]string{{"The namespace", `--current --namespace "n$i"`}, {"An entry", `"new-$i" --cluster "c$i"`}} {
		b.within(func(env *testenv.Env) {
			syncFleet(env)
			script := `eval "$(kcm init bash)"; kcm use "$(kcm ls -o name | sed -n 1p)" >&2; __kcm_hook; TIMEFORMAT=%3R
				for i in {1..11}; do { time kubectl config set-context ` + change[1] + ` &>/dev/null; time __kcm_hook &>/dev/null; } 2>&1; done`
			var times [2][]time.Duration
			for i, seconds := range strings.Fields(output(env.Command("bash", "--norc", "-ec", script))) {
				took, err := time.ParseDuration(seconds + "s")
				must(err)
				times[i%2] = append(times[i%2], took)
			}
			kubectl, prompt := median(times[0]), median(times[1])
			line(change[0], span(kubectl), span(prompt), ratio(prompt, kubectl))
		})
	}
}

func (b *bench) pinnedClients() {
	if !hasPrograms("clients", "etcd", "kube-apiserver", "kubectl", "helm") {
		return
	}
	heading("Clients in a pin, with 450 synced contexts",
		"Command", "The file", "Without marks", "Pinned", "Pinned / without marks", "One context", "Isolated", "Isolated / one context")
	b.within(func(env *testenv.Env) {
		syncFleet(env)
		host := &testcluster.Host{Folder: filepath.Dir(env.Home), Abort: must}
		defer host.Close()
		cluster := testcluster.Start(host, env, testcluster.Options{})
		output(env.Command("kcm", "import", cluster.AdminKubeconfig, "--name", "real", "--use"))
		pinned := func(flags ...string) string {
			lines := output(env.Command("kcm", append([]string{"env", "real", "-o", "dotenv"}, flags...)...))
			_, path, _ := strings.Cut(lines, "KUBECONFIG=")
			path, _, _ = strings.Cut(path, "\n")
			return path
		}
		files := []string{env.Kubeconfig, withoutMarks(env), pinned(), cluster.AdminKubeconfig, pinned("--isolate")}
		for _, command := range []string{"helm list", "kubectl get namespaces"} {
			var trials []trial
			for _, file := range files {
				trials = append(trials, onFile(env, file, command))
			}
			t := (&bench{budget: 5 * b.budget}).race(trials...)
			line("`"+command+"`", span(t[0]), span(t[1]), span(t[2]), ratio(t[2], t[1]), span(t[3]), span(t[4]), ratio(t[4], t[3]))
		}
	})
}

// withoutMarks writes a copy of the kubeconfig as other tools would have made it.
func withoutMarks(env *testenv.Env) string {
	config, err := clientcmd.LoadFromFile(env.Kubeconfig)
	must(err)
	kcmconfig.RemoveMarks(config)
	path := filepath.Join(env.Home, "unmarked.yaml")
	must(clientcmd.WriteToFile(*config, path))
	return path
}

func (b *bench) pinSpace() {
	heading("1,000 switches among 450 synced contexts", "In", "Time", "Left on disk")
	for _, way := range [][2]string{
		{"One terminal", `eval "$(kcm init bash)"; for i in {1..500}; do kcm use "$1"; kcm use "$2"; done`},
		{"A new shell each", `for i in {1..1000}; do bash -ec 'eval "$(kcm init bash)"; kcm use "$1"' - "$1"; done`},
	} {
		b.within(func(env *testenv.Env) {
			syncFleet(env)
			names := strings.Fields(output(env.Command("kcm", "ls", "-o", "name")))
			state := env.Getenv("XDG_STATE_HOME")
			before, start := diskUse(state), time.Now()
			output(env.Command("bash", "--norc", "-ec", way[1], "-", names[0], names[1]))
			line(way[0], span(time.Since(start)), megabytes(diskUse(state)-before))
		})
	}
}

// diskUse returns the megabytes of blocks under a folder. Hard links count once.
func diskUse(folder string) float64 {
	blocks := map[uint64]int64{}
	must(filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			stat := info.Sys().(*syscall.Stat_t)
			blocks[stat.Ino] = stat.Blocks
		}
		return err
	}))
	var sum int64
	for _, n := range blocks {
		sum += n
	}
	return float64(sum) * 512 / 1e6
}
