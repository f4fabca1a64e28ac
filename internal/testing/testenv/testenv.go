// Package testenv is the one set-up of every test, the demo and the benchmark.
// It gives a program a scratch home and points every cloud endpoint, metadata
// service and proxy at a loopback stand-in, so nothing reaches a real cloud or
// the files of whoever runs it.
package testenv

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"kcm/internal/testing/standin"
)

// An Env is a scratch home with a running stand-in. Its methods are safe for
// concurrent use.
type Env struct {
	// AWS is the stand-in. The environment holds [standin.DefaultKey] and
	// [standin.DefaultRegion].
	AWS *standin.Server
	// Home is $HOME and the working directory of commands.
	Home string
	// Kubeconfig is $KUBECONFIG. Neither it nor its folder exists at first.
	Kubeconfig string
	// Bin is an empty folder at the front of $PATH.
	Bin string

	mu   sync.Mutex
	vars map[string]string
}

// inherited lists all that is taken from the caller's environment.
var inherited = []string{"PATH", "LANG", "LC_ALL", "USER", "LOGNAME", "GOCOVERDIR", "SYSTEMROOT", "COMSPEC", "PATHEXT"}

// Start sets up an environment in dir. Tests use [New].
func Start(dir string) (*Env, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	home, tmp := filepath.Join(dir, "home"), filepath.Join(dir, "tmp")
	e := &Env{Home: home, Kubeconfig: filepath.Join(home, ".kube", "config"), Bin: filepath.Join(dir, "bin")}
	for _, folder := range []string{home, tmp, e.Bin} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	if e.AWS, err = standin.Start(); err != nil {
		return nil, err
	}
	e.vars = map[string]string{
		"HOME":            home,
		"USERPROFILE":     home,
		"HOMEDRIVE":       filepath.VolumeName(home),
		"HOMEPATH":        home[len(filepath.VolumeName(home)):],
		"APPDATA":         filepath.Join(home, ".config"),
		"XDG_CONFIG_HOME": filepath.Join(home, ".config"),
		"XDG_STATE_HOME":  filepath.Join(home, ".local", "state"),
		"XDG_CACHE_HOME":  filepath.Join(home, ".cache"),
		"TMPDIR":          tmp,
		"KUBECONFIG":      e.Kubeconfig,

		// PowerShell would otherwise call its makers.
		"POWERSHELL_TELEMETRY_OPTOUT": "1",
		"POWERSHELL_UPDATECHECK":      "Off",

		"AWS_ACCESS_KEY_ID":         standin.DefaultKey.ID,
		"AWS_SECRET_ACCESS_KEY":     standin.DefaultKey.Secret,
		"AWS_REGION":                standin.DefaultRegion,
		"AWS_EC2_METADATA_DISABLED": "true",
		"GCE_METADATA_HOST":         e.AWS.Host,
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "AWS_EC2_METADATA_SERVICE_ENDPOINT"} {
		e.vars[name] = e.AWS.URL
	}
	e.SetEndpoint(e.AWS.URL)
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			e.vars[name] = value
		}
	}
	e.PrependPath(e.Bin)
	return e, nil
}

// Within runs work in a new environment, in a temporary folder that it then deletes.
// It is for programs; tests use [New].
func Within(work func(*Env) error) (err error) {
	dir, err := os.MkdirTemp("", "kcm-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	env, err := Start(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Close()) }()
	return work(env)
}

// Close stops the stand-in. It fails if any request was meant for another host.
func (e *Env) Close() error {
	e.AWS.Close()
	if strays := e.AWS.Strays(); len(strays) > 0 {
		return fmt.Errorf("refused requests for other hosts: %s", strings.Join(slices.Compact(strays), ", "))
	}
	return nil
}

// SetEndpoint points every AWS service at another loopback server.
func (e *Env) SetEndpoint(url string) {
	// The clients inside the SDK's credential chain miss the general variable.
	for _, service := range []string{"", "_EKS", "_STS", "_SSO", "_SSO_OIDC", "_ORGANIZATIONS", "_ACCOUNT", "_SIGNIN", "_SSM"} {
		e.Set("AWS_ENDPOINT_URL"+service, url)
	}
}

// Set sets a variable for later commands.
func (e *Env) Set(name, value string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.vars[name] = value
}

// Unset removes variables for later commands.
func (e *Env) Unset(names ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, name := range names {
		delete(e.vars, name)
	}
}

// Getenv returns a variable's value.
func (e *Env) Getenv(name string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.vars[name]
}

// PrependPath puts dir at the front of $PATH.
func (e *Env) PrependPath(dir string) {
	e.Set("PATH", strings.Join(append([]string{dir}, filepath.SplitList(e.Getenv("PATH"))...), string(os.PathListSeparator)))
}

// Environ returns the variables in the form of [os.Environ].
func (e *Env) Environ() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var environ []string
	for _, name := range slices.Sorted(maps.Keys(e.vars)) {
		environ = append(environ, name+"="+e.vars[name])
	}
	return environ
}

// Command returns a command that runs in the environment. A bare name is looked
// up in the environment's own $PATH.
func (e *Env) Command(name string, args ...string) *exec.Cmd {
	cmd := &exec.Cmd{Path: name, Args: append([]string{name}, args...), Env: e.Environ(), Dir: e.Home}
	if filepath.Base(name) != name {
		return cmd
	}
	for _, dir := range filepath.SplitList(e.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			cmd.Path = path
			return cmd
		}
	}
	cmd.Err = &exec.Error{Name: name, Err: exec.ErrNotFound}
	return cmd
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	// Code is the exit code, or -1 if the command was killed or did not start.
	// Stderr then ends with the reason.
	Code int
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", r.Code, r.Stdout, r.Stderr)
}

// Run runs a command in the environment, with no input.
func (e *Env) Run(name string, args ...string) Result { return Run(e.Command(name, args...)) }

// Run runs cmd and collects its output.
func Run(cmd *exec.Cmd) Result {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	code := 0
	if err := cmd.Run(); err != nil {
		code = -1
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			code = exit.ExitCode()
		}
		if code == -1 {
			stderr.WriteString(err.Error())
		}
	}
	return Result{stdout.String(), stderr.String(), code}
}
