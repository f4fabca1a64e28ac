package doctor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	execplugin "k8s.io/client-go/plugin/pkg/client/auth/exec"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
)

// A pluginPolicy is the part of kubectl's preferences that limits credential plugins.
type pluginPolicy struct {
	Kind      string         `yaml:"kind"`
	Policy    api.PolicyType `yaml:"credentialPluginPolicy"`
	Allowlist []allowed      `yaml:"credentialPluginAllowlist"`
}

type allowed struct {
	Command string `yaml:"command"`
	// Name is the deprecated spelling of Command.
	Name string `yaml:"name"`
}

func (a allowed) program() string { return cmp.Or(a.Command, a.Name) }

// kubercPath returns the preferences that kubectl reads, or "".
func kubercPath() string {
	if os.Getenv("KUBERC") == "off" || strings.EqualFold(os.Getenv("KUBECTL_KUBERC"), "false") {
		return ""
	}
	return cmp.Or(os.Getenv("KUBERC"), filepath.Join(kubeconfig.Folder(), "kuberc"))
}

// readPolicy takes the first document that holds preferences, as kubectl does.
func readPolicy(path string) (pluginPolicy, error) {
	data, err := kubeconfig.ReadReferenced(path)
	if err != nil {
		return pluginPolicy{}, err
	}
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var p pluginPolicy
		if err := documents.Decode(&p); errors.Is(err, io.EOF) {
			return pluginPolicy{}, nil
		} else if err != nil {
			return pluginPolicy{}, errors.New("it is not valid YAML, or a setting has the wrong form")
		}
		if p.Kind == "Preference" {
			return p, nil
		}
	}
}

// validate reports a policy under which client-go runs no plugin at all.
func (p pluginPolicy) validate() error {
	converted := api.PluginPolicy{PolicyType: p.Policy}
	for _, a := range p.Allowlist {
		converted.Allowlist = append(converted.Allowlist, api.AllowlistEntry{Command: a.program()})
	}
	return execplugin.ValidatePluginPolicy(converted)
}

// allows follows client-go: a match is verbatim or after looking both up on PATH,
// and links are not followed.
func (p pluginPolicy) allows(command string) bool {
	if p.Policy != api.PluginPolicyAllowlist {
		return p.Policy != api.PluginPolicyDenyAll
	}
	resolve := func(name string) string {
		path, _ := exec.LookPath(name) // "" if there is none
		return cmp.Or(path, name)
	}
	command = filepath.Clean(command)
	return slices.ContainsFunc(p.Allowlist, func(a allowed) bool {
		return resolve(a.program()) == resolve(command)
	})
}

func (p pluginPolicy) remedy(command string) string {
	add := fmt.Sprintf(`add "- command: %s" to credentialPluginAllowlist`, command)
	if p.Policy == api.PluginPolicyDenyAll {
		return "set credentialPluginPolicy to Allowlist, and " + add
	}
	if kubeconfig.IsKcm(command) && p.allows("aws") {
		return add + `, or run "kcm sync eks --auth aws"`
	}
	return add
}

func (e *exam) checkKuberc(commands []*command, self string) {
	path := kubercPath()
	if path == "" {
		return
	}
	p, err := readPolicy(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		e.add(place{path, 0, Warning}, Kuberc, "correct it, or set KUBERC=off", "kubectl's preferences cannot be read: %v", err)
	}
	if err := p.validate(); err != nil {
		e.add(place{path, 0, Warning}, Kuberc,
			"set credentialPluginPolicy to AllowAll or DenyAll with no list, or to Allowlist with a list of commands",
			"credentialPluginPolicy is not valid, which blocks every plugin: %v", err)
	}
	for _, c := range commands {
		if !p.allows(c.name) {
			e.add(place{path, 0, c.severity}, Kuberc, p.remedy(kubeconfig.ProgramPath(c.name)), "credentialPluginPolicy blocks %s", c)
		}
	}
	if !p.allows(self) && !slices.ContainsFunc(commands, func(c *command) bool { return c.name == self }) {
		e.add(place{path, 0, Warning}, Kuberc, p.remedy(self),
			`credentialPluginPolicy blocks kcm, so kubectl could not use what "kcm sync eks" writes`)
	}
}
