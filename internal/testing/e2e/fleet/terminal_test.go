// Package fleet uses kcm on a terminal, with many clusters and several roles.
package fleet

import (
	"strings"
	"testing"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

// onTerminal syncs 12 clusters in 6 accounts, each through two roles, and opens
// a terminal of 80 columns.
func onTerminal(t *testing.T) (*testenv.Env, *testterm.Tmux) {
	t.Helper()
	testenv.Kcm(t)
	env := testenv.New(t)
	clusters, err := env.AWS.AddFleet(standin.Fleet{Accounts: 6, Regions: 1, Clusters: 12}, env.Home)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range clusters {
		env.AWS.Assign(c.Account, "AdministratorAccess", "ReadOnly")
	}
	env.Must(t, "kcm", "sync", "eks", "--sso-session", standin.FleetSession)
	return env, testterm.NewTmux(t, env, 80, 40)
}

func TestWordsSwitchIfOneContextHasThemAndOtherwiseOpenThePicker(t *testing.T) {
	env, tmux := onTerminal(t)
	tmux.Type("kcm use read prod web payments", "Enter")
	tmux.Await("switched to web.us-east-1.payments-prod.ReadOnly")

	tmux.Type("clear; kcm use dev platform", "Enter")
	tmux.Await("2 of 12 clusters")
	tmux.Type("Down", "C-r", "C-s")
	tmux.Await("★")
	tmux.Type("Enter")
	const chosen = "web.us-east-1.platform-dev.AdministratorAccess"
	tmux.Await("switched to " + chosen)
	if saved := env.Read(t, ".config/kcm/config.yaml"); !strings.Contains(saved, chosen) {
		t.Errorf("the favourite is not in:\n%s", saved)
	}
}

func TestLsFitsTheTerminal(t *testing.T) {
	_, tmux := onTerminal(t)
	tmux.Type("kcm ls; echo ended $?", "Enter")
	// The command, the header, the contexts and the last line: none has wrapped.
	table, _, _ := strings.Cut(tmux.Await("ended 0"), "ended 0")
	if lines := strings.Count(table, "\n"); lines != 2+24 || !strings.Contains(table, "payments-staging.AdministratorAccess") {
		t.Errorf("got %d lines:\n%s", lines, table)
	}
}

func TestRmAlonePicksSeveralAndAsks(t *testing.T) {
	env, tmux := onTerminal(t)
	pick := func(answer string) {
		tmux.Type("clear; kcm rm; echo ended $?", "Enter")
		tmux.Await("24 contexts")
		tmux.Type("payments-dev admin", "C-t", "Enter")
		tmux.Await("[y/N]")
		tmux.Type(answer, "Enter")
	}
	before := env.Read(t, env.Kubeconfig)
	pick("n")
	tmux.Await("ended 130")
	if env.Read(t, env.Kubeconfig) != before {
		t.Fatal("the kubeconfig changed")
	}
	pick("y")
	tmux.Await("ended 0")
	want := "api.us-east-1.payments-dev.ReadOnly\nweb.us-east-1.payments-dev.ReadOnly\n"
	if left := env.Must(t, "kcm", "ls", "-o", "name", "-l", "account=payments-dev").Stdout; left != want {
		t.Errorf("these are left:\n%s", left)
	}
}

func TestRmWithASelectorListsAndAsks(t *testing.T) {
	env, tmux := onTerminal(t)
	before := env.Read(t, env.Kubeconfig)
	tmux.Type("kcm rm -l account=payments-dev; echo ended $?", "Enter")
	if screen := tmux.Await("Remove 4 contexts?"); !strings.Contains(screen, "web.us-east-1.payments-dev.ReadOnly") {
		t.Errorf("got:\n%s", screen)
	}
	tmux.Type("Enter")
	tmux.Await("ended 130")
	if env.Read(t, env.Kubeconfig) != before {
		t.Fatal("the kubeconfig changed")
	}
	tmux.Type("clear; kcm rm -l account=payments-dev --yes", "Enter")
	tmux.Await("4 removed")
}

// That is how fish leaves the terminal while direnv runs an .envrc.
func TestAQuestionCanBeAnsweredOnARawTerminal(t *testing.T) {
	_, tmux := onTerminal(t)
	tmux.Type("stty -icrnl -icanon -echo; kcm rm -l account=payments-dev; stty sane", "Enter")
	tmux.Await("Remove 4 contexts?")
	tmux.Type("y", "Enter")
	tmux.Await("4 removed")
}

func TestAFanOutShowsProgressAndLeavesNoneBehind(t *testing.T) {
	env, tmux := onTerminal(t)
	env.Write(t, "wait.sh", `case $KCM_CONTEXT in web*) until [ -e go ]; do sleep 0.1; done;; esac; echo fine`)
	tmux.Type("kcm exec -l account=payments-dev,role=ReadOnly -- sh wait.sh; echo ended $?", "Enter")
	tmux.Await("1 of 2 done; waiting for web.payments-dev.ReadOnly")
	env.Write(t, "go", "")
	if screen := tmux.Await("ended 0"); strings.Contains(screen, "done") || strings.Count(screen, "| fine") != 2 {
		t.Errorf("got:\n%s", screen)
	}
}

func TestDoctorOffersToRemoveLeftovers(t *testing.T) {
	testenv.Kcm(t)
	env := testenv.New(t)
	env.Write(t, env.Kubeconfig, "contexts:\n- {name: old, context: {cluster: lost}}\nusers:\n- {name: spare, user: {}}\n")
	tmux := testterm.NewTmux(t, env, 100, 40)
	keptAfter := func(answer, ending string) bool {
		tmux.Type("kcm doctor --fix; echo ended $?", "Enter")
		tmux.Await("Remove 1 dangling context, 1 unused user?")
		tmux.Type(answer, "Enter")
		tmux.Await(ending)
		tmux.Type("clear", "Enter")
		tmux.AwaitScreen("$")
		return strings.Contains(env.Read(t, env.Kubeconfig), "spare")
	}
	if !keptAfter("n", "ended 1") {
		t.Error("the user was removed without consent")
	}
	if keptAfter("y", "ended 0") {
		t.Error("the user is still there")
	}
}
