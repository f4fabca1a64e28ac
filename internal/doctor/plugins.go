package doctor

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/internal/text/secret"
)

const (
	execV1      = "client.authentication.k8s.io/v1"
	execV1beta1 = execV1 + "beta1"
)

// removedProviders are the auth-providers that kubectl dropped in 1.26.
var removedProviders = map[string]string{
	"gcp":   `install gke-gcloud-auth-plugin, and run "kcm sync gke"`,
	"azure": `install kubelogin, and run "kubelogin convert-kubeconfig"`,
}

func (e *exam) checkPlugin(n *entry[api.AuthInfo]) {
	if p := n.value.AuthProvider; p != nil && removedProviders[p.Name] != "" {
		e.add(n.place, Retired, removedProviders[p.Name], "%s uses the auth-provider %s, which kubectl has refused since 1.26", n, p.Name)
	}
	x := n.value.Exec
	if x == nil {
		return
	}
	if x.APIVersion == kubeconfig.RetiredExec {
		e.add(n.place, Retired, "change its apiVersion to "+execV1beta1+", and bring the plugin up to date",
			"%s has a v1alpha1 exec block, which kubectl has refused since 1.24", n).Fixable = true
	}
	modes := []api.ExecInteractiveMode{api.NeverExecInteractiveMode, api.IfAvailableExecInteractiveMode, api.AlwaysExecInteractiveMode}
	known := slices.Contains([]string{execV1, execV1beta1, kubeconfig.RetiredExec}, x.APIVersion)
	e.checkRules(n.place, n, []rule{
		{x.Command == "", "has an exec block without a command", "add the command"},
		{!known, "has an exec block without an apiVersion that kubectl knows", "set it to " + execV1beta1},
		{known && !slices.Contains(modes, x.InteractiveMode),
			"has an exec block without a valid interactiveMode", "set it to Never, IfAvailable or Always"},
		{slices.ContainsFunc(x.Env, func(v api.ExecEnvVar) bool { return v.Name == "" }),
			"has an exec variable without a name", "name it or remove it"},
	})
}

// A command is a credential plugin. Hundreds of users may share one, so its
// faults are reported once.
type command struct {
	place
	name   string
	users  []string
	synced bool
}

// String hides secrets, because people paste whole command lines into the field.
func (c *command) String() string {
	who := "user "
	if len(c.users) > 1 {
		who = "users "
	}
	return fmt.Sprintf("the exec command %q of %s", secret.Command(c.name), who+text.List(c.users, 3))
}

func execCommands(v *view) []*command {
	var commands []*command
	byName := map[string]*command{}
	for _, u := range sorted(v.users) {
		for _, name := range programsOf(u.value) {
			c := byName[name]
			if c == nil {
				c = &command{place: u.place, name: name}
				commands, byName[name] = append(commands, c), c
			}
			if c.severity == Warning && u.severity == Error {
				c.place = u.place
			}
			c.users = append(c.users, fmt.Sprintf("%q", u.name))
			c.synced = c.synced || u.synced
		}
	}
	return commands
}

// programsOf returns a user's plugin, and the one that it runs behind a tunnel.
func programsOf(u *api.AuthInfo) []string {
	var names []string
	for _, plugin := range []*api.ExecConfig{u.Exec, kubeconfig.PluginOf(u)} {
		if plugin != nil && plugin.Command != "" {
			names = append(names, plugin.Command)
		}
	}
	return slices.Compact(names)
}

func (e *exam) checkCommands(commands []*command) {
	for _, c := range commands {
		if _, err := exec.LookPath(c.name); err == nil {
			continue
		}
		fault, remedy := "is not on PATH", "install it, or add its folder to PATH"
		if filepath.IsAbs(c.name) {
			fault, remedy = "is missing or not executable", "install it there, or correct the path"
		}
		if c.synced && kubeconfig.IsKcm(c.name) {
			remedy = `run "kcm sync" again, which records where kcm is now`
		} else if strings.Contains(filepath.Base(c.name), " ") {
			remedy = "keep only the program in command, and move its arguments to args"
		}
		e.add(c.place, MissingExec, remedy, "%s %s", c, fault)
	}
}
