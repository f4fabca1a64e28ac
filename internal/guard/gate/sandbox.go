package gate

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/bounded"
	"kcm/internal/host/disk"
	"kcm/internal/host/process"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
)

// A program in a sandbox cannot run the plugin. Its kubeconfig has a fixed token
// instead, which names a file in which kcm, outside, keeps a current local token.
const sandboxLabel = "kcm-sandbox-1."

func sandboxPath(fixed string) string {
	return filepath.Join(ready.Dir(), "sandbox", stamp.Digest(fixed))
}

// resolveSandbox returns the local token behind a sandbox's, and any other as it is.
func resolveSandbox(presented string) (local string, sandboxed bool) {
	if !strings.HasPrefix(presented, sandboxLabel) {
		return presented, false
	}
	data, _ := bounded.File(sandboxPath(presented)) // without it, the command has ended
	return string(data), true
}

// A SandboxLogin stands in for the plugin of one route, for as long as this process runs.
type SandboxLogin struct {
	route, fixed string
	origin       Origin
	renewAt      time.Time
}

// NewSandboxLogin rewrites a route's entries so that they need no file and no program.
func NewSandboxLogin(cluster *api.Cluster, user *api.AuthInfo, origin Origin) (*SandboxLogin, error) {
	authority, err := bounded.File(authorityPath())
	if err != nil {
		return nil, err
	}
	l := &SandboxLogin{route: routeIn(user), fixed: sandboxLabel + rand.Text(), origin: origin}
	if l.route == "" || !IsAddress(cluster.Server) {
		return nil, errors.New("it does not lead through the gate")
	}
	*cluster, *user = api.Cluster{Server: cluster.Server, CertificateAuthorityData: authority}, api.AuthInfo{Token: l.fixed}
	return l, nil
}

// Renew logs in if that is due. With attended, the real plugin may ask on the terminal.
func (l *SandboxLogin) Renew(ctx context.Context, attended bool) error {
	// Round drops the monotonic clock, which stands still while a laptop sleeps.
	now := time.Now().Round(0)
	if now.Before(l.renewAt) {
		return nil
	}
	l.renewAt = now.Add(10 * time.Second)
	made, err := logIn(ctx, l.route, l.origin, attended, stamp.Files{})
	if err != nil {
		return err
	}
	l.renewAt = now.Add(max(made.Token.Expires.Sub(now)/2, time.Second))
	xdg.DropOlder(filepath.Dir(sandboxPath(l.fixed)), 24*time.Hour)
	return xdg.SaveCache(sandboxPath(l.fixed), []byte(ready.WithCommand(made.Token.Value, process.Self())))
}

// End makes the fixed token useless.
func (l *SandboxLogin) End() error {
	if err := disk.Remove(sandboxPath(l.fixed)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
