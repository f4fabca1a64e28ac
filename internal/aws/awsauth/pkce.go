package awsauth

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssooidc"
	"golang.org/x/oauth2"

	"kcm/internal/text/hint"
)

const (
	codeGrant    = "authorization_code"
	callbackPath = "/oauth/callback"
	// orDeviceCode is the remedy for a browser that cannot reach this machine.
	orDeviceCode = `run "kcm login --use-device-code", which works with a browser on any device`
)

// SupportsBrowser reports whether [Session.LoginInBrowser] can be used. As in the
// AWS CLI, a profile of the older kind has only the device flow.
func (s *Session) SupportsBrowser() bool { return s.Name != "" }

// LoginInBrowser is [Session.Login] with no code to confirm: it uses PKCE (RFC 7636).
// It calls show with a page, which must be opened on this machine, and waits for
// the browser to be sent back to a loopback port.
func (s *Session) LoginInBrowser(ctx context.Context, show func(page string)) error {
	issuer, err := s.issuer(ctx)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return hint.With(fmt.Errorf("cannot listen for the browser: %w", err), orDeviceCode)
	}
	defer listener.Close()

	oidc := ssooidc.NewFromConfig(s.config)
	registration := s.registration()
	registration.IssuerUrl = &issuer
	registration.GrantTypes = []string{codeGrant, "refresh_token"}
	registration.RedirectUris = []string{"http://127.0.0.1" + callbackPath} // Any port matches.
	client, err := oidc.RegisterClient(ctx, registration)
	if err != nil {
		return s.cannotStart(err)
	}
	page, err := authorizePage(ctx, oidc.Options())
	if err != nil {
		return s.cannotStart(err)
	}
	redirect := "http://" + listener.Addr().String() + callbackPath
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	query := url.Values{
		"response_type": {"code"}, "client_id": {aws.ToString(client.ClientId)}, "redirect_uri": {redirect},
		"state": {state}, "scopes": {strings.Join(registration.Scopes, " ")},
		"code_challenge_method": {"S256"}, "code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)},
	}
	page.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")

	answers, stop := serveCallback(listener, state)
	defer stop()
	show(page.String())
	var code string
	select {
	case code = <-answers:
	case <-time.After(defaultPatience * time.Second):
		return hint.With(s.unfinished("was not confirmed in time"), orDeviceCode)
	case <-ctx.Done():
		return ctx.Err()
	}
	if code == "" {
		return s.unfinished("was declined")
	}
	grant, err := oidc.CreateToken(ctx, &ssooidc.CreateTokenInput{
		GrantType: aws.String(codeGrant), ClientId: client.ClientId, ClientSecret: client.ClientSecret,
		Code: &code, CodeVerifier: &verifier, RedirectUri: &redirect,
	})
	if err != nil {
		return fmt.Errorf("cannot finish %s: %w", s.label(), Explain(err))
	}
	return s.saveLogin(ctx, client, grant)
}

// authorizePage returns where a browser starts a login. The SDK has no call for it.
func authorizePage(ctx context.Context, o ssooidc.Options) (*url.URL, error) {
	endpoint, err := o.EndpointResolverV2.ResolveEndpoint(ctx, ssooidc.EndpointParameters{
		Region: &o.Region, Endpoint: o.BaseEndpoint,
		UseFIPS:      aws.Bool(o.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
		UseDualStack: aws.Bool(o.EndpointOptions.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),
	})
	if err != nil {
		return nil, err
	}
	return endpoint.URI.JoinPath("authorize"), nil
}

// serveCallback delivers the code that the browser brings back, or "" if the person
// declined. Any web page can call a loopback port, so only a request that carries
// the state counts.
func serveCallback(listener net.Listener, state string) (codes <-chan string, stop func()) {
	answers := make(chan string, 1)
	handle := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != callbackPath || r.FormValue("state") != state {
			http.Error(w, "This is not the login that kcm is waiting for.", http.StatusBadRequest)
			return
		}
		code, outcome := r.FormValue("code"), "kcm has received your login."
		if code == "" {
			outcome = "The login was declined."
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = fmt.Fprintf(w, "<!doctype html><title>kcm</title><p>%s You can close this page.</p>\n", outcome)
		select {
		case answers <- code:
		default: // The page was loaded again.
		}
	}
	server := &http.Server{Handler: http.HandlerFunc(handle), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	return answers, func() {
		// This lets the page reach the browser, and no idle connection hold kcm up.
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
	}
}
