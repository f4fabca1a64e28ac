//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// loadTime returns the median time that clientcmd takes to load data, in this process.
func loadTime(data []byte) time.Duration {
	var times []time.Duration
	for range 7 {
		runtime.GC()
		start := time.Now()
		_, err := clientcmd.Load(data)
		must(err)
		times = append(times, time.Since(start))
	}
	return median(times)
}

func (b *bench) writing() {
	heading("Changing entries", "Work", "Contexts", "kcm", "kubectl", "One clientcmd load", "kcm, in loads", "The next `current`", "kcm's peak memory")
	for _, contexts := range []int{20, 200, 2000} {
		b.within(func(env *testenv.Env) {
			d := desk{env, kubeconfig(contexts)}
			load := loadTime(d.data)
			row := func(work string, kcm, kubectl trial) {
				times := b.race(kcm, b.peer("kubectl", kubectl))
				var next []time.Duration
				for range 5 {
					output(kcm(0))
					next = append(next, timed(d.command("kcm", "current")))
				}
				loads := fmt.Sprintf("%.1fx", times[0].Seconds()/load.Seconds())
				line(work, fmt.Sprint(contexts), span(times[0]), span(times[1]), span(load), loads, span(median(next)), megabytes(b.peak(kcm(0))))
			}
			row("`rename`", d.renaming("kcm", "rename"), d.renaming("kubectl", "config", "rename-context"))
			row("`sync` that adds one cluster", d.adding(), nil)
		})
	}
	b.memory(20000)
}

func (d desk) command(words ...string) *exec.Cmd {
	cmd := d.env.Command(words[0], words[1:]...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+d.file(words[0]))
	return cmd
}

// renaming gives one context a new name at each run.
func (d desk) renaming(words ...string) trial {
	must(os.WriteFile(d.file(words[0]), d.data, 0o600))
	name, runs := contextName(7), 0
	return func(int) *exec.Cmd {
		runs++
		from := name
		name = fmt.Sprint("renamed-", runs)
		return d.command(append(words, from, name)...)
	}
}

// adding syncs a new cluster at each run. The last one is removed off the clock.
func (d desk) adding() trial {
	runs := 0
	return func(int) *exec.Cmd {
		if runs > 0 {
			output(d.command("kcm", "rm", "added"))
		}
		runs++
		name := d.env.AWS.AddCluster(standin.Cluster{Name: fmt.Sprint("new-", runs)}).Name
		return d.command("kcm", "sync", "eks", "--name", name, "--alias", "added")
	}
}

// memory runs each command once, in turn, on one file.
func (b *bench) memory(contexts int) {
	heading(fmt.Sprintf("Memory with %d contexts", contexts), "Command", "Time", "Peak memory")
	b.within(func(env *testenv.Env) {
		data := kubeconfig(contexts)
		must(os.WriteFile(env.Kubeconfig, data, 0o600))
		must(os.WriteFile(filepath.Join(env.Home, "all.yaml"), data, 0o600))
		must(os.WriteFile(filepath.Join(env.Home, "one.yaml"), []byte(kubeconfigtest.Single("one", "https://one.invalid", "fake")), 0o600))
		// The doctor fails if the command that the contexts name is missing.
		must(os.WriteFile(filepath.Join(env.Bin, "aws"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
		env.AWS.AddCluster(standin.Cluster{Name: "new"})
		for _, command := range []string{
			"ls", "ls -o json", "use FIRST", "rename FIRST first --dry-run", "rename FIRST first", "sync eks --name new",
			"import one.yaml", "rm one", "undo", "history", "history --revision 2", "doctor", "exec first -- true",
			"export *", "rm *", "undo --keep-new", "import all.yaml",
		} {
			words := strings.Fields(strings.ReplaceAll(command, "FIRST", contextName(1)))
			start := time.Now()
			peak := b.peak(env.Command("kcm", words...))
			line("`"+strings.ReplaceAll(command, "FIRST", "NAME")+"`", span(time.Since(start)), megabytes(peak))
		}
	})
}
