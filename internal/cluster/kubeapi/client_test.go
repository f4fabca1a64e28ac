package kubeapi_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/testing/testenv"
)

// patience is a limit that no working call comes near.
const patience = time.Minute

// serve returns a client of a local server, which it reaches without a credential.
func serve(t *testing.T, h http.HandlerFunc) (*kubeapi.Client, *httptest.Server) {
	t.Helper()
	testenv.New(t).Apply(t)
	server := httptest.NewTLSServer(h)
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	config := &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: ca}}
	return &kubeapi.Client{Config: config, Timeout: patience}, server
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func TestNamespacesAsksForMetadataUnderTheServersPath(t *testing.T) {
	c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/k8s/c-1/api/v1/namespaces" || !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadataList") {
			t.Errorf("got a request for %s accepting %s", r.URL, r.Header.Get("Accept"))
		}
		if r.URL.Query().Get("continue") == "a+b" {
			fmt.Fprint(w, `{"kind":"NamespaceList","items":[{"metadata":{"name":"one"}}]}`)
		} else {
			fmt.Fprint(w, `{"kind":"NamespaceList","metadata":{"continue":"a+b"},"items":[{"metadata":{"name":"two"}}]}`)
		}
	})
	c.Config.Host += "/k8s/c-1"
	if got, err := c.Namespaces(t.Context()); err != nil || !slices.Equal(got, []string{"one", "two"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnotherServersAnswerSaysNothingAboutTheCluster(t *testing.T) {
	for name, h := range map[string]http.HandlerFunc{
		"login page":   answer(http.StatusOK, "<html>"),
		"other JSON":   answer(http.StatusOK, "{}"),
		"proxy's 404":  answer(http.StatusNotFound, "no such route"),
		"proxy's 403":  answer(http.StatusForbidden, "blocked"),
		"unknown path": answer(http.StatusNotFound, `{"kind":"Status","reason":"NotFound","details":{}}`),
		"overloaded":   answer(http.StatusServiceUnavailable, `{"kind":"Status","message":"later"}`),
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("a redirect was followed")
			}
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := serve(t, h)
			_, err := c.HasNamespace(t.Context(), "dev")
			wantFailure(t, err, kubeapi.ErrUnreachable, "127.0.0.1")
			_, err = c.Namespaces(t.Context())
			wantFailure(t, err, kubeapi.ErrUnreachable, "127.0.0.1")
			_, err = c.Probe(t.Context())
			wantFailure(t, err, kubeapi.ErrUnreachable, "127.0.0.1")
		})
	}
}

func TestStoppedServerIsUnreachable(t *testing.T) {
	c, server := serve(t, answer(http.StatusOK, ""))
	server.Close()
	_, err := c.Probe(t.Context())
	wantFailure(t, err, kubeapi.ErrUnreachable, "cannot reach 127.0.0.1")
}

func TestTimeLimitEndsACall(t *testing.T) {
	for name, h := range map[string]http.HandlerFunc{
		"silence":       func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"endless pages": answer(http.StatusOK, `{"kind":"NamespaceList","metadata":{"continue":"more"}}`),
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := serve(t, h)
			c.Timeout = 200 * time.Millisecond
			_, err := c.Namespaces(t.Context())
			wantFailure(t, err, kubeapi.ErrUnreachable, "did not answer within 200ms")
		})
	}
}

func TestCancellingIsNotAFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := c.Namespaces(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	const secret = "hunter2"
	for name, tt := range map[string]struct {
		h      http.HandlerFunc
		config func(*rest.Config)
	}{
		"echoed token":  {answer(500, `{"kind":"Status","message":"bad token `+secret+`"}`), func(c *rest.Config) { c.BearerToken = secret }},
		"broken Secret": {answer(200, `{"kind":"Secret","data":{"k":"!`+secret+`"}}`), func(*rest.Config) {}},
		"password in the address": {answer(500, ""), func(c *rest.Config) {
			c.Host = strings.Replace(c.Host, "://", "://me:"+secret+"@", 1)
		}},
		"broken address": {answer(500, ""), func(c *rest.Config) { c.Host = "https://me:" + secret + "@[" }},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := serve(t, tt.h)
			tt.config(c.Config)
			if _, err := c.Secret(t.Context(), "default", "app"); err == nil || strings.Contains(err.Error(), secret) {
				t.Errorf("got %v", err)
			}
		})
	}
}
