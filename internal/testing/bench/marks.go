//go:build unix

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

// marks times clients outside a pin, where they parse the file as kcm wrote it.
func (b *bench) marks() {
	if !hasPrograms("marks", "etcd", "kube-apiserver", "kubectl", "helm") {
		return
	}
	b.within(func(env *testenv.Env) {
		syncFleet(env)
		host := &testcluster.Host{Folder: filepath.Dir(env.Home), Abort: must}
		defer host.Close()
		cluster := testcluster.Start(host, env, testcluster.Options{})
		compare := func(command, theirs string) {
			first, firstCPU := withCPUTime(onFile(env, env.Kubeconfig, command))
			second, secondCPU := withCPUTime(onFile(env, theirs, command))
			t := (&bench{budget: 5 * b.budget}).race(first, second)
			line("`"+command+"`", span(t[0]), span(t[1]), ratio(t[0], t[1]), ratio(firstCPU(), secondCPU()))
		}

		// A static token leaves parsing as the largest cost.
		output(env.Command("kcm", "import", cluster.AdminKubeconfig, "--name", "real", "--use"))
		unmarked := withoutMarks(env)
		heading("What marks cost, with 450 synced contexts", "Command", "With marks", "Without", "Ratio", "Ratio of CPU time")
		compare("helm list", unmarked)
		compare("kubectl get namespaces", unmarked)

		if !b.peers["aws"] {
			return
		}
		output(env.Command("kcm", "sync", "eks", "--region", cluster.EKS.Region, "--name", cluster.EKS.Name, "--use"))
		cluster.AcceptStandInSTS(host)
		env.Set("NO_PROXY", "127.0.0.1") // unlike Go, Python sends loopback requests to the proxy too
		output(env.Command("aws", "eks", "update-kubeconfig", "--region", cluster.EKS.Region, "--name", cluster.EKS.Name, "--kubeconfig", unmarked))
		heading("An EKS cluster among those contexts", "Command", "kcm's entries", "The AWS CLI's", "Ratio", "Ratio of CPU time")
		compare("kubectl get namespaces", unmarked)
	})
}

// onFile returns a trial of a command on one kubeconfig.
func onFile(env *testenv.Env, file, command string) trial {
	words := strings.Fields(command)
	return func(int) *exec.Cmd {
		cmd := env.Command(words[0], words[1:]...)
		cmd.Env = append(cmd.Env, "KUBECONFIG="+file)
		return cmd
	}
}

// withCPUTime also returns a function for the median CPU time of the trial's runs.
func withCPUTime(t trial) (trial, func() time.Duration) {
	var runs []*exec.Cmd
	noted := func(round int) *exec.Cmd {
		runs = append(runs, t(round))
		return runs[len(runs)-1]
	}
	return noted, func() time.Duration {
		var times []time.Duration
		for _, cmd := range runs {
			times = append(times, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		}
		return median(times)
	}
}
