//go:build unix

package writing

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
)

func TestAUserCanWriteAfterRootHasInTheirHome(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as two users")
	}
	const user = 61234
	testenv.Slow(t, "runs kcm many times")
	env := testenv.New(t)
	env.Must(t, "cp", testenv.Kcm(t), "kcm")
	env.Write(t, "new.yaml", kubeconfigtest.Single("a", "https://a.invalid", "fake-a"))
	env.Must(t, "sh", "-ec", fmt.Sprintf("chmod a+x kcm .. ../..; chown -R %d .", user))
	asUser := func(args ...string) testenv.Result {
		cmd := env.Command("./kcm", args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
		return testenv.Run(cmd)
	}
	if r := asUser("--version"); r.Code != 0 {
		t.Skipf("another user cannot run a program in the temporary folder: %v", r)
	}
	// Root makes the kubeconfig and all of kcm's folders, and later adds to them.
	env.Must(t, "kcm", "import", "new.yaml")
	env.Must(t, "kcm", "protect", "elsewhere", "--access", "read-only")
	env.Must(t, "sh", "-ec", `mkdir ../bin/roots; touch ../bin/roots/file; cd .cache/kcm; ln -s ~/../bin/roots link; ln ~/../bin/roots/file twin`)
	env.Must(t, "kcm", "rename", "a", "b")
	for _, args := range [][]string{{"rename", "b", "c"}, {"undo"}, {"undo", "--to-revision", "2"}, {"use", "a"}} {
		if r := asUser(args...); r.Code != 0 {
			t.Fatalf("%v: %v", args, r)
		}
	}
	if left := env.Must(t, "find", ".", "-user", "0").Stdout; left != "./.cache/kcm/twin\n" {
		t.Errorf("root owns:\n%s", left)
	}
	if given := env.Must(t, "find", "../bin", "!", "-user", "0").Stdout; given != "" {
		t.Errorf("outside the home, root gave away:\n%s", given)
	}

	env.Must(t, "chown", "-R", "0", ".local/state/kcm/history")
	if r := asUser("rename", "a", "d"); r.Code != 1 || !strings.Contains(r.Stderr, "ran as root") {
		t.Errorf("with a history that root has kept: %v", r)
	}
}
