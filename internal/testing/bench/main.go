//go:build unix

// Command bench times whole kcm processes beside the peers that are on PATH, and
// prints Markdown tables. Its arguments choose among the sections; by default it
// runs them all. Every cloud call goes to the local stand-in.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"kcm/internal/testing/testenv"
)

type section struct {
	name string
	run  func(*bench)
}

var sections = []section{
	{"switch", (*bench).switching}, {"write", (*bench).writing}, {"pin", (*bench).pins}, {"shell", (*bench).shells},
	{"marks", (*bench).marks}, {"picker", (*bench).picker},
	{"token", (*bench).tokens}, {"sync", (*bench).syncing}, {"limit", (*bench).rateLimited},
	{"tunnel", (*bench).tunnels}, {"guard", (*bench).guard}, {"requests", (*bench).requests},
}

// A bench is what the sections share.
type bench struct {
	dir string
	// budget is roughly how long one row is measured for.
	budget time.Duration
	peers  map[string]bool
}

// A failure ends the run from wherever it happens, after the clean-up.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func main() {
	b := &bench{peers: map[string]bool{}}
	flag.DurationVar(&b.budget, "time", 3*time.Second, "measure each row for about this long")
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(chosen []string) (err error) {
	for _, name := range chosen {
		if !slices.ContainsFunc(sections, func(s section) bool { return s.name == name }) {
			return fmt.Errorf("there is no section %q; docs/benchmarks.md lists them", name)
		}
	}
	if b.dir, err = os.MkdirTemp("", "kcm-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	defer func() {
		if r := recover(); r != nil {
			f, ok := r.(failure)
			if err = f.error; !ok {
				panic(r)
			}
		}
	}()
	build := exec.Command("go", "build", "-tags=urfave_cli_no_docs", "-trimpath", "-ldflags=-s -w", "-o", b.dir, "./cmd/kcm", "./internal/testing/bench/peak")
	build.Dir, build.Env, build.Stderr = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must(build.Run())
	fmt.Printf("%s/%s, %d CPUs, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	b.findPeers()
	for _, s := range sections {
		if len(chosen) == 0 || slices.Contains(chosen, s.name) {
			s.run(b)
		}
	}
	return nil
}

func (b *bench) findPeers() {
	b.within(func(env *testenv.Env) {
		for _, line := range []string{"kubectx --version", "kubectl version --client", "aws --version", "aws-iam-authenticator version", "bash --version", "zsh --version", "fish --version"} {
			words := strings.Fields(line)
			cmd := env.Command(words[0], words[1:]...)
			if cmd.Err != nil {
				fmt.Printf("- %s: missing, so left out\n", words[0])
				continue
			}
			r := testenv.Run(cmd)
			version, _, _ := strings.Cut(r.Stdout+r.Stderr, "\n")
			if why := unfit(words[0], cmd.Path, version); why != nil {
				fmt.Printf("- %s: left out, since %v\n", words[0], why)
				continue
			}
			b.peers[words[0]] = true
			fmt.Printf("- %s: %s\n", words[0], version)
		}
	})
}

// unfit says why a program of the right name would make an unfair peer.
func unfit(name, path, version string) error {
	program, err := os.ReadFile(path)
	switch {
	case name == "kubectx" && strings.HasPrefix(version, "kcm "):
		return errors.New("it is a link to kcm")
	case name == "kubectx" && strings.HasPrefix(string(program), "#!"):
		return errors.New("it is the shell script and not the Go program")
	case name == "kubectl" && strings.Contains(version, "dispatcher"):
		return errors.New("it is Google's dispatcher, which dials the cluster")
	}
	return err
}

// within runs work in a new scratch environment that has kcm on PATH.
func (b *bench) within(work func(*testenv.Env)) {
	dir, err := os.MkdirTemp(b.dir, "env")
	must(err)
	defer os.RemoveAll(dir)
	env, err := testenv.Start(dir)
	must(err)
	env.PrependPath(b.dir)
	env.Set("TERM", "xterm")
	must(os.MkdirAll(filepath.Dir(env.Kubeconfig), 0o700))
	work(env)
	must(env.Close())
}
