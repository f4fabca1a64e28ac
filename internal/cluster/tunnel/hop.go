// Package tunnel reaches private API servers through ssh or AWS Systems Manager.
//
// A tunnelled context keeps its real server and CA, so TLS runs from the client to
// the cluster and the tunnel sees no credential. Its proxy-url is a loopback port,
// and its plugin starts the process that listens there. That process forwards to
// the one server alone, tries the hop again after a drop, and ends when idle.
package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/eksentry"
	"kcm/internal/aws/ekstoken"
	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/cluster/tunnel/ssm"
	"kcm/internal/kubeconfig/route"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

// None stands where a hop would, and takes a tunnel away.
const None = "none"

// A hop is a machine that can reach the server.
type hop interface {
	// forwarder prepares, within ctx, a program that forwards a loopback port to the
	// call's server until life ends.
	forwarder(ctx, life context.Context, call route.Call, port int, prompts openssh.Prompts) (forwarder, error)
}

type forwarder struct {
	cmd *exec.Cmd
	// explain says why cmd ended, given its output.
	explain func(err error, output string) error
	// cleanUp runs after cmd has ended.
	cleanUp func()
}

// Check reports whether via is neither a hop nor [None].
func Check(via string) error {
	if via == None {
		return nil
	}
	_, err := parseHop(via)
	return err
}

func parseHop(via string) (hop, error) {
	invalid := func(err error, form string) error {
		if err == nil {
			return nil
		}
		return hint.With(fmt.Errorf("cannot go via %q: %w", secret.URL(via), err), "write %s", form)
	}
	switch scheme, rest, _ := strings.Cut(via, "://"); scheme {
	case "ssh":
		destination, err := openssh.Parse(rest)
		return sshHop{destination}, invalid(err, "ssh://[USER@]HOST[:PORT]")
	case "ssm":
		target, err := ssm.Parse(rest)
		return ssmHop{target}, invalid(err, "ssm://INSTANCE or ssm://tag:KEY=VALUE, then any ?profile=NAME&region=REGION")
	}
	return nil, invalid(errors.New("it is not a hop"), "ssh://HOST, ssm://INSTANCE or none")
}

// checkRoute is for a route from a file that anyone may have edited.
func checkRoute(r route.Route) (hop, error) {
	host, port, err := net.SplitHostPort(r.To)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || !openssh.IsHost(host) {
		return nil, hint.With(fmt.Errorf("%q is not a server's host and port", r.To), "correct the cluster's server")
	}
	if r.Port < 1 || r.Port > 65535 {
		return nil, hint.With(fmt.Errorf("%d is not a port", r.Port), `run "kcm tunnel apply"`)
	}
	return parseHop(r.Via)
}

type sshHop struct{ openssh.Destination }

func (h sshHop) forwarder(_, life context.Context, call route.Call, port int, prompts openssh.Prompts) (forwarder, error) {
	cmd := h.Command(life, prompts, []string{
		"-N", "-L", fmt.Sprintf("127.0.0.1:%d:%s", port, call.To), "-o", "ClearAllForwardings=no",
		// A shared connection would keep the forward after this ssh has ended.
		"-o", "ControlPath=none",
		// The user's other session may hold the ports that the configuration forwards.
		"-o", "ExitOnForwardFailure=no",
	})
	return forwarder{cmd, h.Explain, func() {}}, nil
}

type ssmHop struct{ ssm.Target }

func (h ssmHop) forwarder(ctx, life context.Context, call route.Call, port int, prompts openssh.Prompts) (forwarder, error) {
	signer := h.signer(call)
	loader := &awsauth.Loader{Region: signer.Region, Remember: true}
	if prompts != "" {
		loader.MFA = func(serial string) (string, error) {
			return prompts.Ask(openssh.Question{Text: "MFA code for " + serial + ": ", Visible: true})
		}
	}
	id, err := signer.Identity(ctx, loader)
	if err != nil {
		return forwarder{}, err
	}
	client, err := ssm.NewClient(ctx, id, cmp.Or(signer.Region, id.Config.Region))
	if err != nil {
		return forwarder{}, err
	}
	cmd, end, err := client.Forward(ctx, life, h.Target, call.To, port)
	explain := func(err error, output string) error {
		cause := fmt.Errorf("session-manager-plugin ended: %s", cmp.Or(secret.Message(output), fmt.Sprint(err)))
		return hint.With(cause, `check that "aws ssm start-session" works for the instance`)
	}
	return forwarder{cmd, explain, end}, err
}

// signer returns who starts the session: the hop's profile, else whoever signs the
// context's EKS tokens, else the ambient credentials.
func (h ssmHop) signer(call route.Call) ekstoken.Request {
	flag := func(name string) string {
		if at := slices.Index(call.Plugin, name); at >= 0 && at+1 < len(call.Plugin) {
			return call.Plugin[at+1]
		}
		return ""
	}
	signer := ekstoken.Request{Profile: h.Profile, Region: cmp.Or(h.Region, flag("--region"))}
	if h.Profile != "" || len(call.Plugin) == 0 {
		return signer
	}
	access, _ := eksentry.SignerOf(&api.AuthInfo{Exec: &api.ExecConfig{Command: call.Plugin[0], Args: call.Plugin[1:]}})
	signer.Profile, signer.RoleARN = access.Profile, access.RoleARN
	signer.SSOSession, signer.SSORole, signer.Account = access.SSOSession, access.SSORole, flag("--account")
	return signer
}
