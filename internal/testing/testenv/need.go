package testenv

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Slow skips a test under -short. why follows the words "a test that".
func Slow(t testing.TB, why string) {
	t.Helper()
	if testing.Testing() && testing.Short() {
		t.Skip("-short leaves out a test that " + why)
	}
}

// Long skips a test unless $KCM_TEST_LONG is set, as it is by .ci/run. It is for one
// that takes over a few seconds. why follows the words "a test that".
func Long(t testing.TB, why string) {
	t.Helper()
	Slow(t, why)
	if testing.Testing() && os.Getenv("KCM_TEST_LONG") == "" {
		t.Skip("only KCM_TEST_LONG=1 runs a test that " + why)
	}
}

// heavy lists the programs that make a test [Long].
var heavy = []string{
	"etcd", "kube-apiserver", "moto_server", "vault", "sshd", "session-manager-plugin",
	"aws", "helm", "k9s", "tofu", "node", "pwsh", "shellcheck",
}

// oldest gives the oldest version of a program that the tests can judge kcm by, and the
// arguments that make it print its version. Any version of another program will do.
var oldest = map[string]struct{ version, args string }{
	"aws":            {"2.32", "--version"},
	"bash":           {"3.2", "--version"},
	"direnv":         {"2.32", "version"},
	"etcd":           {"3.4", "--version"},
	"fish":           {"3.6", "--version"},
	"helm":           {"4.0", "version --short"},
	"jq":             {"1.6", "--version"},
	"k9s":            {"0.50", "version --short"},
	"kube-apiserver": {"1.33", "--version"},
	"kubectl":        {"1.33", "version --client"},
	"node":           {"20.0", "--version"},
	"pwsh":           {"7.4", "--version"},
	"shellcheck":     {"0.9", "--version"},
	"starship":       {"1.16", "--version"},
	"tmux":           {"3.3", "-V"},
	"tofu":           {"1.8", "version"},
	"zsh":            {"5.8", "--version"},
}

// Need returns the path of a program. If that is missing, too old or broken, the test
// ends as with [Missing]. Under -short it is always skipped.
func Need(t testing.TB, program string) string {
	t.Helper()
	needed := program
	want, matters := oldest[program]
	if matters {
		needed += " " + want.version + " or later"
	}
	Slow(t, "drives "+needed)
	if slices.Contains(heavy, program) {
		Long(t, "drives "+needed)
	}
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, needed)
	}
	if matters {
		answer, _ := answers.LoadOrStore(path, sync.OnceValue(func() Result { return askVersion(path, want.args) }))
		if fault := judge(answer.(func() Result)(), want.version); fault != "" {
			Missing(t, fmt.Sprintf("%s (%s %s)", needed, path, fault))
		}
	}
	return path
}

// answers holds, by path, a function that asks a program for its version once.
var answers sync.Map

// askVersion runs a program as a test would, since a version manager's stub may not work
// in a scratch home. Its cluster is the stand-in, because some kubectls dial one even for this.
func askVersion(path, args string) (answer Result) {
	err := Within(func(e *Env) error {
		config := fmt.Sprintf(`{"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}],
			"clusters": [{"name": "a", "cluster": {"server": %q}}]}`, e.AWS.URL)
		e.Set("KUBECONFIG", filepath.Join(e.Home, "config"))
		if err := os.WriteFile(e.Getenv("KUBECONFIG"), []byte(config), 0o600); err != nil {
			return err
		}
		answer = e.Run(path, strings.Fields(args)...)
		return nil
	})
	if err != nil {
		return Result{Stderr: err.Error(), Code: -1}
	}
	return answer
}

// judge says what is wrong with a program that gave this answer, or returns "".
func judge(answer Result, oldest string) string {
	said := answer.Stdout + answer.Stderr
	found := versionIn(said)
	switch {
	case strings.Contains(said, "dispatcher"):
		return "is Google's dispatcher, which dials the cluster at every command"
	case answer.Code != 0 || found == nil:
		line, _, _ := strings.Cut(strings.TrimSpace(said), "\n")
		return "does not tell its version: " + cmp.Or(line, "it prints nothing")
	case slices.Compare(found, versionIn(oldest)) < 0:
		return fmt.Sprintf("is %d.%d", found[0], found[1])
	}
	return ""
}

// versionIn returns the major and the minor number of the first version in s, or nil.
func versionIn(s string) []int {
	parts := regexp.MustCompile(`(\d+)\.(\d+)`).FindStringSubmatch(s)
	if parts == nil {
		return nil
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2])
	return []int{major, minor}
}

// Missing skips a test for want of something. If $CI is set it fails the test, so that
// no run there passes by leaving tests out.
func Missing(t testing.TB, program string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("this test needs %s on PATH, and CI is set", program)
	}
	t.Skipf("this test needs %s on PATH", program)
}
