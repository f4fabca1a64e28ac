package testenv

import (
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestNothingThatSteersIsInherited(t *testing.T) {
	names := []string{"AWS_PROFILE", "KUBERC", "GOOGLE_APPLICATION_CREDENTIALS", "AZURE_CLIENT_ID", "KCM_CONFIG", "NO_PROXY", "no_proxy"}
	for _, name := range names {
		t.Setenv(name, "inherited")
	}
	e := New(t)
	e.Apply(t)
	for _, pair := range slices.Concat(e.Environ(), os.Environ()) {
		if strings.HasSuffix(pair, "=inherited") {
			t.Errorf("%s got through", pair)
		}
	}
	if got := os.Getenv("AWS_ENDPOINT_URL_STS"); got != e.AWS.URL {
		t.Errorf("STS is at %q, want the stand-in", got)
	}
}

func TestARequestForAnotherHostIsRefusedAndReported(t *testing.T) {
	e, err := Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: e.AWS.Host})}}
	for _, target := range []string{"http://plain.invalid/clusters", "https://tunnel.invalid/"} {
		if resp, err := client.Get(target); err == nil {
			_ = resp.Body.Close()
			if resp.StatusCode != http.StatusForbidden {
				t.Errorf("%s: status %d", target, resp.StatusCode)
			}
		}
	}
	err = e.Close()
	if err == nil || !strings.Contains(err.Error(), "GET plain.invalid, CONNECT tunnel.invalid:443") {
		t.Errorf("Close() = %v, want both requests named", err)
	}
}

func TestAProgramIsJudgedByTheVersionThatItTells(t *testing.T) {
	for _, c := range []struct {
		answer        Result
		oldest, fault string
	}{
		{Result{Stdout: "aws-cli/2.32.0 Python/3.13.1"}, "2.32", ""},
		{Result{Stdout: "aws-cli/2.100.1 Python/3.13.1"}, "2.32", ""},
		{Result{Stdout: "aws-cli/2.9.19 Python/3.11.2"}, "2.32", "is 2.9"},
		{Result{Stderr: "aws-cli/1.40.7 Python/3.11.2"}, "2.32", "is 1.40"},
		{Result{Stdout: "Client Version: v1.35.1-dispatcher"}, "1.33", "is Google's dispatcher, which dials the cluster at every command"},
		{Result{Stderr: "No version is set\ntry 3.7.1", Code: 126}, "3.6", "does not tell its version: No version is set"},
		{Result{}, "3.6", "does not tell its version: it prints nothing"},
	} {
		if got := judge(c.answer, c.oldest); got != c.fault {
			t.Errorf("%v: got %q, want %q", c.answer, got, c.fault)
		}
	}
}
