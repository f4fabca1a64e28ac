//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// rateLimited syncs a fleet whose Identity Center takes 20 calls a second. No other
// tool does this job, so the yardstick is the least time that the limit allows.
func (b *bench) rateLimited() {
	const limit = 20
	fleet := standin.Fleet{Accounts: 300, Clusters: 150, MoreRoles: []string{"Developer", "ReadOnly"}}
	heading("Syncing 300 accounts with 3 roles, at 20 portal calls a second and 100 ms a call",
		"Sync", "Contexts", "Good calls", "Throttled", "Time", "Least time", "Time / least")
	b.within(func(env *testenv.Env) {
		_, err := env.AWS.AddFleet(fleet, env.Home)
		must(err)
		env.AWS.SetLatency(100 * time.Millisecond)
		row := func(title string, contexts int, flags ...string) {
			env.AWS.ResetCalls()
			env.AWS.LimitPortal(limit)
			start := time.Now()
			output(env.Command("kcm", append([]string{"sync", "eks", "--sso-session", standin.FleetSession}, flags...)...))
			took := time.Since(start)

			throttled := env.AWS.Calls(standin.Throttled)
			good := env.AWS.Calls("ListAccounts") + env.AWS.Calls("ListAccountRoles") + env.AWS.Calls("GetRoleCredentials") - throttled
			least := time.Duration(good-limit) * time.Second / limit // The first second's calls may go at once.
			found := strings.Count(output(env.Command("kcm", "ls", "-o", "name")), "\n")
			if found != contexts {
				must(fmt.Errorf("the sync wrote %d contexts of %d", found, contexts))
			}
			line(title, fmt.Sprint(found), fmt.Sprint(good), fmt.Sprint(throttled), span(took), span(least), ratio(took, least))
		}
		row("First", 450)
		row("Second", 450)
		must(os.Remove(env.Kubeconfig))
		must(os.RemoveAll(filepath.Join(env.Home, ".cache")))
		row("Afresh, with `--prefer-role`", 150, "--prefer-role", "ReadOnly*")
	})
}
