package gate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/cluster/kubeapi"
	"kcm/internal/guard/gate/ready"
	"kcm/internal/guard/policy"
	"kcm/internal/host/bounded"
	"kcm/internal/host/credplugin"
	"kcm/internal/host/stamp"
	"kcm/internal/text/hint"
)

const (
	// tokenGrace is how much longer the gate accepts a token, for clients that never ask again.
	tokenGrace = 50 * time.Minute
	// loginPatience allows for a person who is typing a code or using a browser.
	loginPatience = 10 * time.Minute
)

// ErrStale says that the pin's routes no longer lead to the gate. Those that are made now will.
var ErrStale = errors.New("this context's way to the gate is out of date")

// LocalToken is the plugin of a [Identity.Route]. It returns a token for the route in
// this process's environment, once the gate is running. origin was read from the files
// of stamps, and pin is the plugin's argument.
func LocalToken(ctx context.Context, pin string, origin Origin, stamps stamp.Files) (credplugin.Credential, error) {
	origin.NoColour = os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb"
	made, err := logIn(ctx, os.Getenv(ready.RouteVariable), origin, true, stamps)
	if err != nil {
		return credplugin.Credential{}, err
	}
	made.Cache(pin)
	return made.ForParent(), nil
}

// logIn makes a local token for a sealed route, and starts the gate. With attended, the
// real plugin may ask on the terminal.
func logIn(ctx context.Context, sealed string, origin Origin, attended bool, stamps stamp.Files) (ready.Local, error) {
	id, err := readIdentity()
	if err != nil {
		return ready.Local{}, fmt.Errorf("%w: %w", ErrStale, err)
	}
	r, err := openRoute(id, sealed)
	if err != nil {
		return ready.Local{}, fmt.Errorf("%w: %w", ErrStale, err)
	}
	for _, path := range []string{r.Server.CertificateAuthority, r.User.TokenFile, r.User.ClientCertificate, r.User.ClientKey} {
		if path != "" {
			stamps.Add(path)
		}
	}
	t := token{Target: r.Target, Origin: origin}
	expires, err := t.addCredential(ctx, r, attended)
	if err != nil {
		return ready.Local{}, err
	}
	if err := ensureRunning(ctx, r.Port); err != nil {
		return ready.Local{}, err
	}
	expires = policy.Earlier(expires, time.Now().Add(ready.TokenLife))
	t.Expires = expires.Add(tokenGrace)
	return ready.Local{
		Token: warm.Token{Value: seal(id, tokenLabel, t), Expires: expires.UTC().Truncate(time.Second)},
		Port:  r.Port, Stamps: stamps, EKS: eksLogin(r.User.Exec, t.Bearer), Static: r.User.Exec == nil,
	}, nil
}

// eksLogin describes a plugin that is "kcm token eks" as a sync writes it, or returns nil.
func eksLogin(plugin *api.ExecConfig, token string) *ready.EKSLogin {
	if plugin == nil || len(plugin.Args) < 2 || len(plugin.Args)%2 != 0 || plugin.Args[0] != "token" || plugin.Args[1] != "eks" {
		return nil
	}
	login := &ready.EKSLogin{Flags: warm.Flags{}, Variables: map[string]string{}, Digest: stamp.Digest(token)}
	for pair := range slices.Chunk(plugin.Args[2:], 2) {
		login.Flags[pair[0]] = pair[1]
	}
	for _, v := range plugin.Env {
		// Any other variable may be a secret, and these are stored as they are.
		if v.Name != "AWS_CONFIG_FILE" && v.Name != "AWS_SHARED_CREDENTIALS_FILE" {
			return nil
		}
		login.Variables[v.Name] = v.Value
	}
	return login
}

// addCredential puts into t the real credential and the way to the server, as kubectl would
// find them in this environment. It returns when the credential expires, or zero.
func (t *token) addCredential(ctx context.Context, r route, attended bool) (time.Time, error) {
	client, err := kubeapi.Connect(r.config().DeepCopy(), r.Target.Context)
	if err != nil {
		return time.Time{}, err
	}
	if client.Timeout = loginPatience; attended {
		client.Stdin, client.Stderr, client.KeepTerminal = os.Stdin, os.Stderr, true
	}
	if plugin := client.Config.ExecProvider; plugin != nil {
		pass := api.ExecEnvVar{Name: ready.PassVariable, Value: ready.Pass()}
		plugin.Env = append(plugin.Env, api.ExecEnvVar{Name: ready.RouteVariable}, pass)
	}
	ctx, cancel := context.WithTimeout(ctx, loginPatience)
	defer cancel()
	config, expires, err := client.LogIn(ctx)
	if err != nil {
		return time.Time{}, err
	}
	if t.Bearer, err = bearerToken(config); err != nil {
		return time.Time{}, err
	}
	t.Upstream, err = upstreamOf(config)
	return expires, err
}

func bearerToken(config *rest.Config) (string, error) {
	provider := config.AuthProvider
	switch {
	case config.BearerTokenFile != "":
		data, err := bounded.File(config.BearerTokenFile)
		return strings.TrimSpace(string(data)), err
	case config.BearerToken != "" || provider == nil:
		return config.BearerToken, nil
	case provider.Name == "oidc" && provider.Config["id-token"] != "":
		return provider.Config["id-token"], nil
	}
	return "", hint.With(fmt.Errorf("the gate cannot log in with auth-provider %q", provider.Name),
		"give that user an exec plugin, such as kubelogin")
}

func upstreamOf(config *rest.Config) (upstream, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		// The library's message quotes the address, which can hold a password.
		return upstream{}, hint.With(errors.New("the server's address is not a URL"), `run "kcm doctor"`)
	}
	if err := rest.LoadTLSFiles(config); err != nil {
		return upstream{}, err
	}
	u := upstream{
		Server: server.String(), TLS: config.TLSClientConfig,
		Username: config.Username, Password: config.Password, Impersonate: config.Impersonate,
	}
	u.TLS.CAFile, u.TLS.CertFile, u.TLS.KeyFile = "", "", ""

	findProxy := config.Proxy
	if findProxy == nil {
		findProxy = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	proxy, err := findProxy(&http.Request{URL: server})
	if proxy != nil {
		u.Proxy = proxy.String()
	}
	return u, err
}
