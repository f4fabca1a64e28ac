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

	"kcm/internal/aws/credcache"
	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/cluster/kubeapi"
	"kcm/internal/guard/clearance"
	"kcm/internal/guard/gate/ready"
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
// this process's environment, once the gate is running. caller was read from the files
// of basis, and pin is the plugin's argument.
func LocalToken(ctx context.Context, pin string, caller Caller, basis clearance.Clearance) (warm.Token, error) {
	id, err := readIdentity()
	if err != nil {
		return warm.Token{}, fmt.Errorf("%w: %w", ErrStale, err)
	}
	r, err := unseal(id, routeLabel, os.Getenv(ready.RouteVariable))
	if err != nil {
		return warm.Token{}, fmt.Errorf("%w: %w", ErrStale, err)
	}
	for _, path := range []string{r.Server.CertificateAuthority, r.User.TokenFile, r.User.ClientCertificate, r.User.ClientKey} {
		if path != "" {
			basis.RestsOn(path)
		}
	}
	if r.Access == "" {
		caller.Until = time.Time{} // a time limit is on protected contexts alone
	}
	t := ticket{Limits: r.Limits, Caller: caller}
	expires, err := t.logIn(ctx, r)
	if err != nil {
		return warm.Token{}, err
	}
	if err := ensureRunning(ctx, r.Port); err != nil {
		return warm.Token{}, err
	}
	if latest := time.Now().Add(ready.TokenLife); expires.IsZero() || expires.After(latest) {
		expires = latest
	}
	t.Expires = expires.Add(tokenGrace)
	token := warm.Token{Value: seal(id, ticketLabel, t), Expires: expires.UTC().Truncate(time.Second)}

	kept := ready.Kept{Token: token, Port: r.Port, Files: basis, EKS: eksLogin(r.User.Exec, t.Token)}
	if r.User.Exec == nil || kept.EKS != nil {
		kept.Keep(pin)
	}
	return token, nil
}

// eksLogin describes a plugin that is "kcm token eks" as a sync writes it, or returns nil.
func eksLogin(plugin *api.ExecConfig, token string) *ready.EKSLogin {
	if plugin == nil || len(plugin.Args) < 2 || len(plugin.Args)%2 != 0 || plugin.Args[0] != "token" || plugin.Args[1] != "eks" {
		return nil
	}
	login := &ready.EKSLogin{Flags: warm.Flags{}, Variables: map[string]string{}, Digest: credcache.Digest(token)}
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

// logIn puts into t the real credential and the way to the server, as kubectl would
// find them in this environment. It returns when the credential expires, or zero.
func (t *ticket) logIn(ctx context.Context, r route) (time.Time, error) {
	client, err := kubeapi.Connect(r.config().DeepCopy(), r.Context)
	if err != nil {
		return time.Time{}, err
	}
	client.Stdin, client.Stderr, client.Timeout, client.KeepTerminal = os.Stdin, os.Stderr, loginPatience, true
	if plugin := client.Config.ExecProvider; plugin != nil {
		pass := api.ExecEnvVar{Name: clearance.PassVariable, Value: clearance.Pass()}
		plugin.Env = append(plugin.Env, api.ExecEnvVar{Name: ready.RouteVariable}, pass)
	}
	ctx, cancel := context.WithTimeout(ctx, loginPatience)
	defer cancel()
	config, expires, err := client.LogIn(ctx)
	if err != nil {
		return time.Time{}, err
	}
	if t.Token, err = bearerToken(config); err != nil {
		return time.Time{}, err
	}
	t.Upstream, err = upstreamOf(config)
	return expires, err
}

func bearerToken(config *rest.Config) (string, error) {
	provider := config.AuthProvider
	switch {
	case config.BearerTokenFile != "":
		data, err := os.ReadFile(config.BearerTokenFile)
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
