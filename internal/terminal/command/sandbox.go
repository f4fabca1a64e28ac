package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard/gate"
	"kcm/internal/host/disk"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
	"kcm/internal/text/hint"
)

// A sandbox is a copy of a command's pin that needs no kcm, no home and no credential.
type sandbox struct {
	path   string
	logins map[string]*gate.SandboxLogin
	// failing has the contexts whose last login failed.
	failing map[string]bool
}

func newSandbox(ctx context.Context, p *pin.Pin, tell func(string)) (*sandbox, error) {
	pinned, err := clientcmd.LoadFromFile(p.Path)
	if err != nil {
		return nil, err
	}
	s := &sandbox{logins: map[string]*gate.SandboxLogin{}, failing: map[string]bool{}}
	config := api.Config{CurrentContext: pinned.CurrentContext, Contexts: pinned.Contexts, Clusters: pinned.Clusters, AuthInfos: map[string]*api.AuthInfo{}}
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		c := config.Contexts[name]
		cluster, user := config.Clusters[c.Cluster], pinned.AuthInfos[c.AuthInfo]
		if cluster == nil || user == nil {
			return s, hint.With(fmt.Errorf("context %q is incomplete", name), `run "kcm doctor"`)
		}
		login, err := gate.NewSandboxLogin(cluster, user, keeper.OriginOf(p))
		if err != nil {
			return s, fmt.Errorf("context %q: %w", name, err)
		}
		config.AuthInfos[c.AuthInfo], s.logins[name] = user, login
		if err := login.Renew(ctx, true); err != nil && name == p.Context {
			return s, err
		} else if err != nil {
			s.report(name, err, tell)
		}
	}
	s.path = p.Kubeconfig()
	for _, old := range tombstonesIn(filepath.Dir(s.path)) {
		_ = disk.Remove(old) // the next sandbox tries again
	}
	return s, clientcmd.WriteToFile(config, s.path)
}

func (s *sandbox) renew(ctx context.Context, tell func(string)) {
	if s == nil {
		return
	}
	for name, login := range s.logins {
		if err := login.Renew(ctx, false); ctx.Err() == nil {
			s.report(name, err, tell)
		}
	}
}

// report tells of a failed login once, and not at each attempt.
func (s *sandbox) report(name string, err error, tell func(string)) {
	if err != nil && !s.failing[name] {
		tell(fmt.Sprintf("cannot log in to %q for the sandbox, and will keep trying: %v", name, err))
		s.failing[name] = true
	}
}

func (s *sandbox) close() error {
	if s == nil {
		return nil
	}
	var failures []error
	for _, login := range s.logins {
		failures = append(failures, login.End())
	}
	if s.path != "" {
		failures = append(failures, keeper.Bury(s.path))
	}
	return errors.Join(failures...)
}

// tombstonesIn returns the files of sandboxes whose commands ended over a day ago.
func tombstonesIn(dir string) (paths []string) {
	files, _ := os.ReadDir(dir) // there may be none
	for _, file := range files {
		_, ended := os.Stat(pin.RecordPath(filepath.Join(filepath.Dir(dir), file.Name())))
		if info, err := file.Info(); err == nil && ended != nil && time.Since(info.ModTime()) > 24*time.Hour {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths
}
