//go:build linux

package writing

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func manyContexts(n int) *api.Config {
	config := api.NewConfig()
	for i := range n {
		name := fmt.Sprint("c", i)
		config.Clusters[name] = &api.Cluster{Server: "https://" + name + ".invalid", CertificateAuthorityData: standin.CA()}
		config.AuthInfos[name] = &api.AuthInfo{Token: "fake-" + name}
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
	}
	return config
}

// A runner is a command at work, which the test can hold still.
type runner struct {
	pid    int
	ended  chan struct{}
	err    error
	output bytes.Buffer
}

func start(t *testing.T, env *testenv.Env, line string) *runner {
	t.Helper()
	words := strings.Fields(line)
	cmd, r := env.Command(words[0], words[1:]...), &runner{ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &r.output, &r.output, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	r.pid = cmd.Process.Pid
	go func() {
		r.err = cmd.Wait()
		close(r.ended)
	}()
	return r
}

// stopWhen holds the command still as soon as ready is true. It reports false if
// the command ended first.
func (r *runner) stopWhen(ready func() bool) bool {
	for {
		select {
		case <-r.ended:
			return false
		default:
		}
		if ready() {
			return syscall.Kill(-r.pid, syscall.SIGSTOP) == nil
		}
		time.Sleep(100 * time.Microsecond)
	}
}

// lacking returns the names in want whose context, cluster or user is not as it was.
func lacking(data string, want *api.Config) []string {
	got, err := clientcmd.Load([]byte(data))
	if err != nil {
		got = api.NewConfig()
	}
	var names []string
	for name := range want.Contexts {
		cluster, user := got.Clusters[name], got.AuthInfos[name]
		if got.Contexts[name] == nil || cluster == nil || user == nil ||
			cluster.Server != want.Clusters[name].Server || user.Token != want.AuthInfos[name].Token {
			names = append(names, name)
		}
	}
	return names
}

// In each round the first command is held still in the middle of its write, for a
// seeded time, while the others start.
func TestNothingIsLostInARaceWithTheAWSCLIAndKubectl(t *testing.T) {
	testenv.Long(t, "runs the AWS CLI a dozen times")
	testenv.Need(t, "aws")
	testenv.Need(t, "kubectl")
	testenv.Kcm(t)
	const (
		aws     = "aws eks update-kubeconfig --name theirs --alias theirs"
		kubectl = "kubectl config set-context by-kubectl --cluster c5 --user c5"
	)
	random, caught := rand.New(rand.NewPCG(9, 9)), 0
	for i, kcm := range []string{"kcm sync eks --name ours", "kcm import new.yaml", "kcm rename c0 renamed", "kcm rm c0"} {
		for _, order := range [][]string{{aws, kcm}, {kubectl, kcm}, {kcm, []string{aws, kubectl}[i%2]}, {aws, kubectl, kcm}} {
			env := testenv.New(t)
			env.Set("NO_PROXY", "127.0.0.1")
			env.AWS.AddCluster(standin.Cluster{Name: "theirs", Endpoint: "https://theirs.invalid"})
			env.AWS.AddCluster(standin.Cluster{Name: "ours", Endpoint: "https://ours.invalid"})
			env.Write(t, "new.yaml", kubeconfigtest.Single("new", "https://new.invalid", "fake-new"))
			want := manyContexts(200)
			original := kubeconfigtest.Write(t, want)
			env.Write(t, env.Kubeconfig, original)
			env.Must(t, "kcm", "use", "c1") // kcm cannot bring back what it never saw
			delete(want.Contexts, "c0")

			// The AWS CLI takes no lock, and truncates the file.
			writing := func() bool {
				if order[0] != aws {
					_, err := os.Lstat(env.Kubeconfig + ".lock")
					return err == nil
				}
				info, err := os.Stat(env.Kubeconfig)
				return err == nil && info.Size() < int64(len(original))/2
			}
			runners := []*runner{start(t, env, order[0])}
			stopped := runners[0].stopWhen(writing)
			for _, line := range order[1:] {
				runners = append(runners, start(t, env, line))
			}
			pause := 300*time.Millisecond + time.Duration(random.IntN(1200))*time.Millisecond
			if stopped {
				time.Sleep(pause)
				_ = syscall.Kill(-runners[0].pid, syscall.SIGCONT) // it may have ended just before the stop
			}
			if stopped && order[0] == aws {
				caught++
			}
			var report strings.Builder
			for n, r := range runners {
				<-r.ended
				fmt.Fprintf(&report, "%s: %v\n%s", order[n], r.err, &r.output)
			}
			// Two careless programs can ruin each other's writes, with no help from kcm.
			if len(order) == 3 && len(lacking(env.Read(t, env.Kubeconfig), want)) > 0 {
				env.Must(t, "kcm", "undo", "--keep-new")
			}
			after := env.Read(t, env.Kubeconfig)
			if lost := lacking(after, want); len(lost) > 0 {
				t.Fatalf("a pause of %s lost %d contexts:\n%s", pause, len(lost), &report)
			}
			if stopped && slices.Equal(order, []string{aws, kcm}) && kubeconfigtest.Load(t, []byte(after)).Contexts["theirs"] == nil {
				t.Errorf("the AWS CLI's context is lost:\n%s", &report)
			}
		}
	}
	if caught == 0 {
		t.Error("the AWS CLI was never caught in mid-write, so this has shown nothing")
	}
}

func TestAMemberOfItsGroupCanChangeAnotherUsersFile(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as two users")
	}
	const member, group = 61234, 61235
	program, err := os.ReadFile(testenv.Kcm(t))
	if err != nil {
		t.Fatal(err)
	}
	env, original := machine(t)
	env.Write(t, "kcm", string(program))
	env.Write(t, "new.yaml", kubeconfigtest.Single("new", "https://new.invalid", "fake-new"))
	env.Must(t, "sh", "-ec", fmt.Sprintf("chmod a+x kcm .. ../..; chown -R %d .; chown -R 0:%d .kube; chmod 770 .kube; chmod 660 .kube/config", member, group))
	asMember := func(args ...string) testenv.Result {
		cmd := env.Command("./kcm", args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: member, Gid: member, Groups: []uint32{group}}}
		return testenv.Run(cmd)
	}
	var all sync.WaitGroup
	for _, args := range [][]string{{"use", "beta"}, {"import", "new.yaml"}} {
		all.Go(func() {
			if r := asMember(args...); r.Code != 0 {
				t.Errorf("%v: %v", args, r)
			}
		})
	}
	all.Wait()
	if config := kubeconfigtest.Load(t, []byte(env.Read(t, env.Kubeconfig))); config.CurrentContext != "beta" || config.Contexts["new"] == nil {
		t.Errorf("the file is:\n%s", env.Read(t, env.Kubeconfig))
	}
	asMember("undo")
	asMember("use", "alpha")
	if got := env.Read(t, env.Kubeconfig); got != original {
		t.Errorf("after an undo the file is:\n%s", got)
	}
	if got := env.Must(t, "stat", "-c", "%u %g %a", env.Kubeconfig).Stdout; got != fmt.Sprintf("0 %d 660\n", group) {
		t.Errorf("its owner, group and mode are %s", got)
	}

	env.Must(t, "chmod", "640", env.Kubeconfig)
	if r := asMember("use", "beta"); r.Code != 1 || !strings.Contains(r.Stderr, "belongs to another user") {
		t.Errorf("without the right to write: %v", r)
	}
}
