package aws

import (
	"strings"
	"sync"
	"testing"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

func TestTwentyTokensAtOnceAssumeTheRoleOnce(t *testing.T) {
	m := newMachine(t)
	m.AWS.SetLatency(200 * time.Millisecond)
	results := make([]testenv.Result, 20)
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() {
			results[i] = m.Run("kcm", "token", "eks", "--cluster-name", []string{"a", "b"}[i%2], "--role-arn", admin)
		})
	}
	all.Wait()
	for _, r := range results {
		if arn := m.parse(r).ARN; !strings.Contains(arn, "assumed-role/admin") {
			t.Errorf("a token is signed by %q", arn)
		}
	}
	m.called("AssumeRole", 1)
	m.called("", 1)
}

func TestMFAIsAskedForOnceAndOnTheTerminal(t *testing.T) {
	const config = "[profile mfa]\nsource_profile = base\nmfa_serial = my-device\nrole_arn = " + admin + "\n"
	const token = "kcm token eks --cluster-name a --profile mfa"
	for name, command := range map[string]string{"token": token + " </dev/null >out 2>&1", "sync": "kcm sync eks --profile mfa"} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.Write(t, ".aws/config", profile("base", standin.DefaultKey)+config)
			m.AWS.AddRole(standin.Role{ARN: admin, MFASerial: "my-device", MFACode: "123456"})
			m.AWS.AddCluster(standin.Cluster{Name: "a"})
			m.Set("TERM", "xterm")

			terminal := testterm.NewSilent(t, 100, 30)
			wait := terminal.Start(m.Command("sh", "-c", "exec "+command))
			terminal.Await("MFA code for my-device")
			terminal.Type("\x03")
			if code := wait(); code != 130 {
				t.Errorf("Ctrl-C gave exit code %d:\n%s", code, terminal.Output())
			}

			terminal = testterm.NewSilent(t, 100, 30)
			wait = terminal.Start(m.Command("sh", "-c", "exec "+command))
			terminal.Await("MFA code for my-device")
			terminal.Type("123456\r")
			if code := wait(); code != 0 {
				t.Fatalf("exit code %d:\n%s", code, terminal.Output())
			}
			if name == "token" {
				m.parse(testenv.Result{Stdout: m.Read(t, "out")})
			}
			m.parse(m.run(token+" --region eu-west-1", 0))
			m.called("AssumeRole", 1)
		})
	}
}

func TestWrongUsageOfToken(t *testing.T) {
	m := newMachine(t)
	for args, phrase := range map[string]string{
		"":                                "--cluster-name",
		"--cluster-name a --cluster-id b": "together",
		"--cluster-name a --region moon":  "not a region",
		"--cluster-name a --role-arn x":   "not the ARN of a role",
		"--cluster-name a --sso-role x":   "--sso-session",
		"--cluster-name a extra":          "extra",
		"--cluster-name arn:aws:eks:eu-west-1:" + account + ":cluster/a": "--cluster-name a --region eu-west-1",
	} {
		if r := m.run("kcm token eks "+args, 2, phrase); r.Stdout != "" {
			t.Errorf("%s wrote to kubectl: %s", args, r.Stdout)
		}
	}
}

func TestAWarmTokenComesBeforeTheLibrariesStart(t *testing.T) {
	m := withCluster(t)
	m.Write(t, ".aws/config", profile("p", standin.DefaultKey))
	m.run("kcm sync eks --profile p --role-arn "+admin, 0)
	m.Set("GODEBUG", "inittrace=1")
	const context, library = "a.us-east-1.p.admin", "init k8s.io/client-go/tools/clientcmd "
	cold, warm := testenv.Run(m.plugin(context)), testenv.Run(m.plugin(context))
	if m.parse(warm); warm.Stdout != cold.Stdout || !strings.Contains(cold.Stderr, library) || strings.Contains(warm.Stderr, library) {
		t.Errorf("the first run gave %v\nand the second %v", cold, warm)
	}
	m.Write(t, ".aws/config", "")
	if r := testenv.Run(m.plugin(context)); r.Code != 1 {
		t.Errorf("without its profile the context gave %v", r)
	}
	m.Write(t, ".aws/config", profile("p", standin.DefaultKey))
	m.run("kcm token eks --cluster-name a --region us-east-1 --profile p --role-arn "+admin+" --nonsense x", 2)
}
