//go:build linux

package tunnels

import "testing"

func TestAPluginBehindATunnel(t *testing.T) {
	newSite(t).test(t, "an endless one is stopped, and not run again", endlessPluginIsStopped)
}

func endlessPluginIsStopped(u user) {
	u.runs("kcm sync eks --region us-east-1 --via "+hop, "1 added")
	const connect = `kcm $(kubectl config view -o 'jsonpath={.users[0].user.exec.args[0:8]}') -- sh -c 'printf x >>runs; exec yes'`
	// The first call opens the tunnel, and the second finds it open.
	u.fails(connect, "more than 1 MiB")
	u.fails(connect, "more than 1 MiB")
	u.runs(`test "$(cat runs)" = xx`)
}
