package manual

import (
	"os/exec"
	"regexp"
	"testing"

	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

func goTool(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = testenv.Root()
	return cmd
}

func TestTheDemoSetsUpApprovesAndReverts(t *testing.T) {
	for _, program := range []string{"bash", "kubectl", "kube-apiserver", "etcd"} {
		testenv.Need(t, program)
	}
	// A build can outlast the terminal's patience, so it comes first.
	testenv.Kcm(t)
	demo := t.TempDir() + "/demo"
	if r := testenv.Run(goTool("build", "-o", demo, "./internal/demo")); r.Code != 0 {
		t.Fatal(r)
	}
	t.Parallel()
	terminal := testterm.NewSilent(t, 120, 50)
	cmd := exec.Command(demo)
	cmd.Dir = testenv.Root()
	wait := terminal.Start(cmd)
	terminal.Await("14 added")
	for i, change := range []string{"+   replicas: 0", "+   replicas: 6"} {
		terminal.Await(change)
		testterm.Await(t, "a question", terminal.Output, func(seen string) bool { return len(question.FindAllString(seen, -1)) > i })
		terminal.Type("y\r")
	}
	terminal.Await("reverted deployment default/web")
	terminal.Await("This shell has a scratch home")
	terminal.Type("exit\r")
	if code := wait(); code != 0 {
		t.Errorf("the demo ended with %d:\n%s", code, terminal.Output())
	}
}

func TestTheStandInIsNotInKcm(t *testing.T) {
	testenv.Long(t, "lists all of kcm's packages")
	if r := testenv.Run(goTool("list", "-deps", "./cmd/kcm")); r.Code != 0 || regexp.MustCompile(`(?m)^(kcm/internal/(standin|test)|testing$|k8s.io/client-go/kubernetes)`).MatchString(r.Stdout) {
		t.Errorf("kcm links too much: %v", r)
	}
}
