package main

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// addShop starts as much of an API server as kubectl needs to list and delete pods,
// and lists it in the stand-in as a production cluster.
func addShop(env *testenv.Env) *httptest.Server {
	var mu sync.Mutex
	pods := []string{"cart", "checkout", "search"}
	asJSON := func(name string) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q,"namespace":"default"}}`, name)
	}
	routes := http.NewServeMux()
	serve := func(pattern string, answer func(name string) string) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			name := r.PathValue("name")
			if name != "" && !slices.Contains(pods, name) {
				http.NotFound(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, answer(name))
		})
	}
	serve("GET /api", func(string) string { return `{"kind":"APIVersions","versions":["v1"]}` })
	serve("GET /apis", func(string) string { return `{"kind":"APIGroupList"}` })
	serve("GET /api/v1", func(string) string {
		return `{"kind":"APIResourceList","groupVersion":"v1","resources":[` +
			`{"name":"pods","singularName":"pod","kind":"Pod","namespaced":true,"verbs":["get","list","delete"]}]}`
	})
	serve("GET /api/v1/namespaces/default/pods", func(string) string {
		var items []string
		for _, name := range pods {
			items = append(items, asJSON(name))
		}
		return `{"apiVersion":"v1","kind":"PodList","items":[` + strings.Join(items, ",") + `]}`
	})
	serve("GET /api/v1/namespaces/default/pods/{name}", asJSON)
	serve("DELETE /api/v1/namespaces/default/pods/{name}", func(name string) string {
		pods = slices.DeleteFunc(pods, func(pod string) bool { return pod == name })
		return asJSON(name)
	})
	server := httptest.NewTLSServer(routes)
	env.AWS.AddCluster(standin.Cluster{
		Name: "shop", Endpoint: server.URL, Tags: map[string]string{"env": "prod"},
		CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	})
	return server
}

// showGuard reads from the shop, is refused a change, and makes it under an unlock.
func showGuard(env *testenv.Env) error {
	if env.Command("kubectl").Err != nil {
		fmt.Println("With kubectl on PATH, the demo would show the guard here.")
		return nil
	}
	for _, step := range []struct {
		line    string
		refused bool
	}{
		{"kcm exec shop.* -- kubectl get pods -o name", false},
		{"kcm exec shop.* -- kubectl delete pod search", true},
		{"kcm exec shop.* --unlock --yes -- kubectl delete pod search", false},
	} {
		fmt.Println("$", strings.Replace(step.line, "shop.*", "'shop.*'", 1))
		err := attached(env, strings.Fields(step.line)...)
		if step.refused && err == nil {
			return errors.New("the guard let a change through")
		} else if !step.refused && err != nil {
			return err
		}
	}
	return nil
}
