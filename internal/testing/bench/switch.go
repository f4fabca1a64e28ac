//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func contextName(i int) string {
	return fmt.Sprintf("arn:aws:eks:eu-west-1:%012d:cluster/service-%d", 111122223333+i%40, i)
}

// kubeconfig returns a file of n contexts like those that the AWS CLI writes.
func kubeconfig(n int) []byte {
	config := api.NewConfig()
	for i := range n {
		name := contextName(i)
		config.Clusters[name] = &api.Cluster{Server: fmt.Sprintf("https://%032X.eks.invalid", i), CertificateAuthorityData: standin.CA()}
		config.AuthInfos[name] = &api.AuthInfo{Exec: &api.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1beta1", Command: "aws",
			Args: []string{"--region", "eu-west-1", "eks", "get-token", "--cluster-name", fmt.Sprint("service-", i), "--output", "json"},
		}}
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
	}
	config.CurrentContext = contextName(0)
	data, err := clientcmd.Write(*config)
	must(err)
	return data
}

// A desk gives each program a copy of one kubeconfig.
type desk struct {
	env  *testenv.Env
	data []byte
}

func (d desk) file(program string) string { return filepath.Join(d.env.Home, program+".yaml") }

// trial runs a command line, in which NAME is a context that differs from the last.
func (d desk) trial(words ...string) trial {
	must(os.WriteFile(d.file(words[0]), d.data, 0o600))
	return func(round int) *exec.Cmd {
		args := make([]string, len(words)-1)
		for i, word := range words[1:] {
			args[i] = strings.ReplaceAll(word, "NAME", contextName(1+round%2))
		}
		cmd := d.env.Command(words[0], args...)
		cmd.Env = append(cmd.Env, "KUBECONFIG="+d.file(words[0]))
		return cmd
	}
}

// rewritten is trial on a file that another tool has changed since the last run.
func (d desk) rewritten(words ...string) trial {
	t := d.trial(words...)
	return func(round int) *exec.Cmd {
		changed := strings.Replace(string(d.data), "eks.invalid", fmt.Sprintf("r%d.invalid", round), 1)
		must(os.WriteFile(d.file(words[0]), []byte(changed), 0o600))
		return t(round)
	}
}

func (b *bench) switching() {
	heading("Reading and switching", "Work", "Contexts", "kcm", "kubectx", "kubectl", "Times faster than kubectx", "kcm's peak memory")
	for _, contexts := range []int{20, 200, 2000, 20000} {
		b.within(func(env *testenv.Env) {
			d := desk{env, kubeconfig(contexts)}
			row := func(work string, kcm, kubectx, kubectl trial) {
				times := b.race(kcm, b.peer("kubectx", kubectx))
				// kubectl is so much slower that it would leave the others few rounds.
				var slow time.Duration
				if kubectl != nil && b.peers["kubectl"] && contexts <= 2000 {
					slow = (&bench{}).race(kubectl)[0]
				}
				line(work, fmt.Sprint(contexts), span(times[0]), span(times[1]), span(slow), ratio(times[1], times[0]), megabytes(b.peakOfSecond(kcm)))
			}
			row("`current`", d.trial("kcm", "current"), d.trial("kubectx", "-c"), d.trial("kubectl", "config", "current-context"))
			row("`use`", d.trial("kcm", "use", "NAME"), d.trial("kubectx", "NAME"), d.trial("kubectl", "config", "use-context", "NAME"))
			row("`use`, after another tool's write", d.rewritten("kcm", "use", "NAME"), d.rewritten("kubectx", "NAME"), nil)
		})
	}

	heading("Beside `current`", "Contexts", "`current`", "`prompt`", "`init bash`", "Completing a context")
	for _, contexts := range []int{20, 200, 2000} {
		b.within(func(env *testenv.Env) {
			d := desk{env, kubeconfig(contexts)}
			times := b.race(d.trial("kcm", "current"), d.trial("kcm", "prompt"), d.trial("kcm", "init", "bash"), d.trial("kcm", "__complete", "bash", "kcm use arn", "arn"))
			line(fmt.Sprint(contexts), span(times[0]), span(times[1]), span(times[2]), span(times[3]))
		})
	}
}

// peakOfSecond measures a run that has real work to do, whichever ran last.
func (b *bench) peakOfSecond(t trial) float64 {
	output(t(0))
	return b.peak(t(1))
}

func (b *bench) shells() {
	heading("What `kcm init` and the first prompt add to a shell's start, with 450 synced contexts", "Shell", "Without kcm", "Adds", "With `--pin`, adds")
	b.within(func(env *testenv.Env) {
		syncFleet(env)
		output(env.Command("kcm", "use", strings.Fields(output(env.Command("kcm", "ls", "-o", "name")))[0]))
		for _, s := range []struct{ name, flag, load string }{
			{"bash", "--norc", `eval "$(kcm init bash %s)"`}, {"zsh", "-f", `eval "$(kcm init zsh %s)"`}, {"fish", "-N", "kcm init fish %s | source"},
		} {
			if !b.peers[s.name] {
				continue
			}
			start := func(script string) trial {
				return func(round int) *exec.Cmd {
					// Nobody opens hundreds of terminals in a second, so ten rounds are enough to keep.
					if round%10 == 0 {
						must(os.RemoveAll(filepath.Join(env.Getenv("XDG_STATE_HOME"), "kcm", "shells")))
					}
					return env.Command(s.name, s.flag, "-c", script)
				}
			}
			load := s.load + "; __kcm_hook"
			times := b.race(start("true"), start(fmt.Sprintf(load, "")), start(fmt.Sprintf(load, "--pin")))
			line(s.name, span(times[0]), span(times[1]-times[0]), span(times[2]-times[0]))
		}
	})
}
