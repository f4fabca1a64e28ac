package gke

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"kcm/internal/cluster/rest"
	"kcm/internal/host/trace"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
	"kcm/providers/internal/program"
)

const (
	loginTimeout = 30 * time.Second
	gcloudLogin  = `run "gcloud auth login"`
	adcLogin     = `run "gcloud auth application-default login", or correct GOOGLE_APPLICATION_CREDENTIALS`
)

type login struct {
	rest.Login
	// adc is set for Application Default Credentials.
	adc       bool
	project   string
	endpoints map[string]string
	network   rest.Network
}

// findLogin prefers gcloud's account, which is the one that kubectl will use. A
// login that has merely expired is an error, never a reason to be someone else.
func findLogin(ctx context.Context) (*login, error) {
	l, err := fromGcloud(ctx)
	if errors.Is(err, exec.ErrNotFound) || program.Said(err, "active account") {
		trace.Printf(ctx, "credentials: chose Application Default Credentials, because gcloud is missing or has no active account")
		return fromADC(ctx)
	}
	trace.Printf(ctx, "credentials: chose gcloud's active account, which is the one that kubectl uses")
	if hint.Of(err) != "" {
		return nil, err
	}
	return l, hint.With(err, gcloudLogin)
}

func fromGcloud(ctx context.Context) (*login, error) {
	out, err := program.Command{
		Name: "gcloud", Args: []string{"config", "config-helper", "--format=json"},
		Env: []string{"CLOUDSDK_CORE_DISABLE_PROMPTS=1"}, Timeout: loginTimeout,
	}.Output(ctx)
	if err != nil {
		return nil, err
	}
	var helper struct {
		Credential struct {
			AccessToken string `json:"access_token"`
		}
		Configuration struct {
			Properties struct {
				Core struct {
					Project string
					CAFile  string `json:"custom_ca_certs_file"`
				}
				Proxy   proxySettings
				Billing struct {
					QuotaProject string `json:"quota_project"`
				}
				Endpoints map[string]string `json:"api_endpoint_overrides"`
			}
		}
	}
	if json.Unmarshal(decode.Text(out), &helper) != nil || helper.Credential.AccessToken == "" {
		return nil, errors.New("gcloud printed no access token")
	}
	properties := helper.Configuration.Properties
	l := &login{project: properties.Core.Project, endpoints: properties.Endpoints}
	l.present(helper.Credential.AccessToken, properties.Billing.QuotaProject)
	l.network, err = network(properties.Core.CAFile, properties.Proxy)
	return l, err
}

func (l *login) present(token, quotaProject string) {
	l.Token = token
	// The property may also hold a word such as LEGACY, which names no project.
	if checkProject(quotaProject) == nil {
		l.Header = map[string]string{"X-Goog-User-Project": quotaProject}
	}
}

func fromADC(ctx context.Context) (*login, error) {
	route, err := network("", proxySettings{})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout,
		hint.With(fmt.Errorf("no token came from Application Default Credentials within %s", loginTimeout), "check the network"))
	defer cancel()
	type result struct {
		login *login
		err   error
	}
	// The library's calls to the metadata server ignore the context.
	done := make(chan result, 1)
	go func() {
		client := &http.Client{Transport: trace.Transport{Next: route.Transport()}, Timeout: loginTimeout}
		l, err := readADC(context.WithValue(ctx, oauth2.HTTPClient, client))
		if err == nil {
			l.network = route
		}
		done <- result{l, err}
	}()
	select {
	case r := <-done:
		return r.login, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func readADC(ctx context.Context) (*login, error) {
	none := hint.With(errors.New("found no Google Cloud login"), gcloudLogin+", or set GOOGLE_APPLICATION_CREDENTIALS")
	creds, err := google.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil && strings.Contains(err.Error(), "could not find default credentials") {
		return nil, none
	} else if err != nil {
		return nil, adcFault(err)
	}
	token, err := creds.TokenSource.Token()
	if err != nil && creds.JSON == nil {
		return nil, none // The metadata server was the last resort.
	} else if err != nil {
		return nil, adcFault(err)
	}
	var file struct {
		QuotaProject string `json:"quota_project_id"`
	}
	_ = json.Unmarshal(creds.JSON, &file) // The metadata server gives no file.
	l := &login{adc: true, project: cmp.Or(os.Getenv("CLOUDSDK_CORE_PROJECT"), os.Getenv("GOOGLE_CLOUD_PROJECT"), creds.ProjectID)}
	l.present(token.AccessToken, cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), file.QuotaProject))
	return l, nil
}

func adcFault(err error) error {
	// The lines after the first quote the token endpoint's whole answer.
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return hint.With(fmt.Errorf("cannot use Application Default Credentials: %s", secret.Message(cause)), adcLogin)
}

func (l *login) client(service string) (*rest.Client, error) {
	variable := "CLOUDSDK_API_ENDPOINT_OVERRIDES_" + strings.ToUpper(service)
	return l.network.Client(cmp.Or(os.Getenv(variable), l.endpoints[service], "https://"+service+".googleapis.com"), variable)
}

// explain adds the remedy to a failed call.
func (l *login) explain(err error, project string) error {
	switch refusal := rest.Refusal(err); {
	case hint.Of(err) != "":
	case refusal.Status == http.StatusUnauthorized && l.adc:
		return hint.With(err, adcLogin)
	case refusal.Status == http.StatusUnauthorized:
		return hint.With(err, gcloudLogin)
	case project == "":
	case refusal.Code == "SERVICE_DISABLED":
		return hint.With(err, `if the project should have clusters, run "gcloud services enable container.googleapis.com --project %s"`, project)
	case refusal.Status == http.StatusForbidden:
		return hint.With(err, "check the project's ID, and ask for the role roles/container.clusterViewer in it")
	case refusal.Status == http.StatusNotFound, refusal.Status == http.StatusBadRequest:
		return hint.With(err, `check the project's ID with "gcloud projects list"`)
	}
	return err
}
