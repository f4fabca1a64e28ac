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
