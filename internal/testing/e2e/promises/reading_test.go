//go:build unix

// Package promises tests, over many commands and states, that looking changes
// nothing and that only a switch switches.
package promises

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// looking gives, for each command, the arguments with which it reports or makes a
// dry run. Every dry run here has something to change.
var looking = map[string][]string{
	"":               {"", "--version"},
	"ls":             {"", "-o wide", "-o json", "-l provider=eks"},
	"current":        {"", "-n", "-o json"},
	"ns":             {"--help"},
	"alias":          {""},
	"source ls":      {""},
	"token eks":      {"--cluster-name api --region " + standin.DefaultRegion},
	"export":         {"dev", "'*' --no-secrets", "dev -f out.yaml", "'api.*' --token"},
	"history":        {"", "-o json", "--revision 1", "--purge --dry-run"},
	"doctor":         {"", "-o json", "--fix --dry-run"},
	"init":           {"bash"},
	"prompt":         {""},
	"completion":     {"bash"},
	"help":           {"", "sync"},
	"__complete":     {"bash '' kcm use ''"},
	"sync":           {"--dry-run", "--source work --dry-run -o json"},
	"sync eks":       {"--prune --dry-run", "--name web --use --dry-run", "--save other --dry-run"},
	"sync file":      {"new.yaml --dry-run"},
	"sync terraform": {"--state state.json --dry-run"},
	"import":         {"new.yaml --dry-run", "new.yaml --use --dry-run"},
	"rename":         {"dev other --dry-run"},
	"rm":             {"dev --dry-run", "'*' --dry-run", "'api.*' --exclude --dry-run"},
	"env":            {"dev", "lab -o json"},
	"protect":        {"", "dev --access locked --dry-run"},
	"log":            {"", "-o json"},
	"status":         {"", "-o json"},
	"setup":          {"--dry-run"},
	"eject":          {"--dry-run"},
	"tunnel ls":      {""},
	"tunnel apply":   {"dev --via ssh://bastion.invalid --dry-run"},
	"undo":           {"--dry-run", "--to-revision 1 --dry-run"},
}

// notLooking says why each other command is left out.
var notLooking = map[string]string{
	"use": "switches", "unset": "switches", "exec": "runs a program, which may write", "shell": "runs a shell, which may write",
	"source": "only groups commands", "token": "only groups commands",
	"source pause": "changes the settings", "source resume": "changes the settings", "source rm": "changes the settings",
	"approve": "answers questions", "revert": "needs a cluster; e2e/guard has its dry run",
	"unlock": "changes an unlock", "lock": "changes an unlock",
	"login": "changes a login", "logout": "changes a login",
	"tunnel": "only groups commands", "tunnel open": "starts a tunnel", "tunnel connect": "starts a tunnel", "tunnel stop": "stops one",
	"sync gke": likeEKS, "sync aks": likeEKS, "sync capi": likeEKS, "sync rancher": likeEKS, "sync vault": likeEKS, "sync ssh": likeEKS,
	"token rancher": likeEKS, "token vault": likeEKS, "token aws": likeEKS,
}

const likeEKS = "differs from its form for EKS only in the service that it asks"

func TestEveryCommandInTheHelpIsAccountedFor(t *testing.T) {
	testenv.Kcm(t)
	manual := testenv.New(t).Must(t, "kcm", "help", "--format", "markdown").Stdout
	sections := strings.Split(manual, "\n## kcm")[1:]
	if len(sections) < len(looking) {
		t.Fatalf("the help has only %d commands", len(sections))
	}
	for _, section := range sections {
		command, help, _ := strings.Cut(section, "\n")
		command = strings.TrimSpace(command)
		switch lines := looking[command]; {
		case command != "revert" && strings.Contains(help, "| `--dry-run`") && !strings.Contains(strings.Join(lines, " "), "--dry-run"):
			t.Errorf("add a dry run of %q to looking", command)
		case lines == nil && notLooking[command] == "":
			t.Errorf("add %q to looking, or say in notLooking why it may write", command)
		}
	}
}

// furnish makes two kubeconfigs with a history, a fault for doctor to fix, and
// news for each kind of sync.
func furnish(t *testing.T) *testenv.Env {
	t.Helper()
	testenv.Kcm(t)
	testenv.Need(t, "bash")
	env := testenv.New(t)
	env.Write(t, env.Kubeconfig, "# mine\n"+kubeconfigtest.Single("dev", "https://dev.invalid", "t"))
	second := env.Write(t, "second.yaml", kubeconfigtest.Single("lab", "https://lab.invalid", "t"))
	env.Set("SHELL", "/bin/bash")
	env.Set("REAL", env.Kubeconfig+" "+second)
	env.Set("KUBECONFIG", env.Kubeconfig+":"+second)
	env.AWS.AddCluster(standin.Cluster{Name: "api"})
	env.Must(t, "kcm", "sync", "eks", "--region", standin.DefaultRegion, "--save", "work")
	env.Must(t, "chmod", "644", second)
	env.AWS.AddCluster(standin.Cluster{Name: "web"})
	env.Write(t, "new.yaml", kubeconfigtest.Single("new", "https://new.invalid", "t"))
	env.Write(t, "state.json", `{"version": 4, "lineage": "a", "resources": [{"mode": "managed", "type": "aws_eks_cluster",
		"name": "a", "instances": [{"attributes": {"name": "tf", "arn": "arn:aws:eks:eu-west-1:111122223333:cluster/tf",
		"endpoint": "https://tf.invalid", "certificate_authority": [{"data": "YQ=="}]}}]}]}`)
	return env
}

func TestReportsAndDryRunsLeaveEveryKubeconfigByteForByte(t *testing.T) {
	const pin = `eval "$(kcm init bash)"; kcm use dev; `
	const add = `kubectl config set-context added --cluster dev --user dev; kubectl config set-credentials extra --token t; `
	for name, prelude := range map[string]string{
		"as kcm left them":           "",
		"changed by kubectl":         add,
		"pinned":                     pin,
		"pinned, with new entries":   pin + add,
		"beside such a pin":          `real=$KUBECONFIG; ` + pin + add + `REAL="$REAL $KUBECONFIG"; unset -f kcm; KUBECONFIG=$real; `,
		"pinned, and the file moved": pin + add + `kubectl --kubeconfig second.yaml config set-context lab --namespace moved; `,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "pinned, with new entries" {
				testenv.Long(t, "runs every report in one more state")
			}
			testenv.Need(t, "kubectl")
			script := "set -e; { " + prelude + " :; } >/dev/null; set +e\n" +
				`state() { for f in $REAL ${KUBECONFIG//:/ }; do ls -li "$f"; cksum "$f"; done; }; before=$(state)` + "\n"
			lines := 0
			for _, command := range slices.Sorted(maps.Keys(looking)) {
				for _, args := range looking[command] {
					lines++
					line := "kcm " + command + " " + args
					script += fmt.Sprintf("%s >out 2>&1 </dev/null; echo \"exit $? \"%q\n", line, line) +
						`grep -v '^$' out | tail -3 | sed 's/^/  /'; now=$(state); [ "$now" = "$before" ] || echo WROTE; before=$now` + "\n"
				}
			}
			checkRuns(t, furnish(t).Must(t, "bash", "-c", script).Stdout, lines)
		})
	}
}

// checkRuns also makes sure that each command got far enough to have written.
func checkRuns(t *testing.T, output string, want int) {
	t.Helper()
	runs := regexp.MustCompile(`(?m)^exit `).Split(output, -1)[1:]
	if len(runs) != want {
		t.Fatalf("%d of %d commands ran:\n%s", len(runs), want, output)
	}
	for _, run := range runs {
		succeeded := strings.HasPrefix(run, "0 ") || strings.HasPrefix(run, "1 kcm doctor")
		if !succeeded || strings.Contains(run, "WROTE") {
			t.Errorf("exit %s", run)
		}
	}
}
