package aws

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

const (
	account = standin.DefaultAccount
	other   = "444455556666"
	admin   = "arn:aws:iam::" + account + ":role/admin"
	// suffix ends the default name of a cluster that the ambient keys find.
	suffix = ".us-east-1." + account
)

// A machine is an environment with kcm installed.
type machine struct {
	*testenv.Env
	t *testing.T
}

func newMachine(t *testing.T) machine {
	t.Helper()
	testenv.Slow(t, "runs kcm end to end")
	testenv.Kcm(t)
	return machine{testenv.New(t), t}
}

func (m machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// run runs a command line, which has no quoting, and checks its exit code and that
// it prints each phrase and no secret.
func (m machine) run(line string, code int, phrases ...string) testenv.Result {
	m.t.Helper()
	words := strings.Fields(line)
	r := m.Run(words[0], words[1:]...)
	said := r.Stdout + r.Stderr
	if r.Code != code || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(said, p) }) {
		m.t.Fatalf("%s: want exit code %d and %q, got %v", line, code, phrases, r)
	}
	for _, kind := range []string{"secret", "default-secret", "session", "access", "refresh"} {
		if words[0] == "kcm" && strings.Contains(said, "standin-"+kind) {
			m.t.Errorf("%s printed a secret: %v", line, r)
		}
	}
	return r
}

func (m machine) config() *api.Config {
	m.t.Helper()
	config, err := clientcmd.LoadFromFile(m.Kubeconfig)
	m.must(err)
	return config
}

func (m machine) hasContexts(names ...string) {
	m.t.Helper()
	if got := slices.Sorted(maps.Keys(m.config().Contexts)); !slices.Equal(got, slices.Sorted(slices.Values(names))) {
		m.t.Fatalf("the contexts are %q, want %q", got, names)
	}
}

// plugin returns the command that kubectl would run for a context's token.
func (m machine) plugin(context string) *exec.Cmd {
	m.t.Helper()
	config := m.config()
	if config.Contexts[context] == nil {
		m.t.Fatalf("%q is not among %q", context, slices.Sorted(maps.Keys(config.Contexts)))
	}
	block := config.AuthInfos[config.Contexts[context].AuthInfo].Exec
	cmd := m.Command(block.Command, block.Args...)
	for _, v := range block.Env {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
	cmd.Env = append(cmd.Env, fmt.Sprintf(`KUBERNETES_EXEC_INFO={"kind":"ExecCredential","apiVersion":%q,"spec":{}}`, block.APIVersion))
	return cmd
}

// A credential is a reply of "kcm token eks", with the key that signed it.
type credential struct {
	standin.Key
	expires time.Time
}

func (m machine) parse(r testenv.Result) credential {
	m.t.Helper()
	var reply struct {
		Status struct {
			Token               string
			ExpirationTimestamp time.Time
		}
	}
	if err := json.Unmarshal([]byte(r.Stdout), &reply); err != nil || r.Code != 0 {
		m.t.Fatalf("no credential (%v): %v", err, r)
	}
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(reply.Status.Token, "k8s-aws-v1."))
	m.must(err)
	call, err := url.Parse(string(raw))
	m.must(err)
	id, _, _ := strings.Cut(call.Query().Get("X-Amz-Credential"), "/")
	key, _ := m.AWS.Key(id)
	return credential{key, reply.Status.ExpirationTimestamp}
}

// actsAs checks a part of the ARN that signs a context's token.
func (m machine) actsAs(context, want string) {
	m.t.Helper()
	if arn := m.parse(testenv.Run(m.plugin(context))).ARN; !strings.Contains(arn, want) {
		m.t.Errorf("%s acts as %q, want %s", context, arn, want)
	}
}

func (m machine) called(action string, want int) {
	m.t.Helper()
	if n := m.AWS.Calls(action); n != want {
		m.t.Errorf("%q was called %d times, want %d", action, n, want)
	}
}

func profile(name string, k standin.Key) string {
	return fmt.Sprintf("[profile %s]\naws_access_key_id = %s\naws_secret_access_key = %s\n", name, k.ID, k.Secret)
}
