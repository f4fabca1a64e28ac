package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// TestScripts runs the transcripts in testdata/scripts. A line "# needs: NAME"
// names a program that one of them drives.
func TestScripts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the transcripts use sh and Unix permissions")
	}
	testenv.Kcm(t)
	files, err := filepath.Glob(filepath.Join(testenv.Root(), "testdata", "scripts", "*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatal("no transcripts", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			env := testenv.New(t)
			for _, need := range regexp.MustCompile(`(?m)^# needs: (\S+)`).FindAllStringSubmatch(env.Read(t, file), -1) {
				testenv.Need(t, need[1])
			}
			env.Set("SAMPLES", filepath.Join(testenv.Root(), "testdata", "kubeconfigs"))
			env.Set("BIN", env.Bin)
			testscript.Run(t, testscript.Params{
				Files: []string{file},
				Setup: func(e *testscript.Env) error {
					e.Vars = append(e.Vars, env.Environ()...)
					return os.MkdirAll(filepath.Dir(env.Kubeconfig), 0o700)
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"kcm": func(ts *testscript.TestScript, _ bool, args []string) {
						exits(ts, false, append([]string{"0", "kcm"}, args...))
					},
					"exits":  exits,
					"mode":   mode,
					"single": single,
					"cloud":  cloud(env.AWS),
				},
			})
		})
	}
}

// exits CODE PROGRAM ARG... runs a program and checks its exit code. Only
// "kcm export" and "kcm token" may print a secret.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if negated || strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
	said := ts.ReadFile("stderr")
	if args[1] == "kcm" && (len(args) == 2 || args[2] != "export" && args[2] != "exec") {
		said += ts.ReadFile("stdout")
	}
	if strings.Contains(said, kubeconfigtest.Secret) {
		ts.Fatalf("a secret was printed")
	}
}

// mode PERMISSIONS FILE checks a file's mode.
func mode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[1]))
	ts.Check(err)
	if got := fmt.Sprintf("%04o", info.Mode().Perm()); got != args[0] {
		ts.Fatalf("the mode is %s", got)
	}
}

// single FILE NAME HOST TOKEN writes a kubeconfig with one context.
func single(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(kubeconfigtest.Single(args[1], "https://"+args[2]+".invalid", args[3])), 0o600))
}

// cloud changes the stand-in for AWS:
//
//	cloud add|rm NAME REGION [KEY=VALUE...]
//	cloud deny|break REGION
//	cloud mend
func cloud(aws *standin.Server) func(*testscript.TestScript, bool, []string) {
	clusters := map[string]standin.Cluster{}
	return func(ts *testscript.TestScript, _ bool, args []string) {
		switch args[0] {
		case "add":
			c := standin.Cluster{Name: args[1], Region: args[2], Tags: map[string]string{}}
			for _, tag := range args[3:] {
				key, value, _ := strings.Cut(tag, "=")
				c.Tags[key] = value
			}
			clusters[args[1]+args[2]] = aws.AddCluster(c)
		case "rm":
			aws.RemoveCluster(clusters[args[1]+args[2]])
		case "deny":
			aws.Fail(standin.Fault{Service: "eks", Region: args[1]})
		case "break":
			aws.Fail(standin.Fault{Service: "eks", Region: args[1], Status: http.StatusBadRequest, Code: "InvalidParameterException"})
		case "mend":
			aws.ClearFaults()
		default:
			ts.Fatalf("cloud cannot %s", args[0])
		}
	}
}
