package kubeconfig_test

import (
	"testing"

	"kcm/internal/kubeconfig"
)

func TestSpellingsOfAServer(t *testing.T) {
	servers := []struct {
		key       string
		private   bool
		spellings []string
	}{
		{"api.example:443", false, []string{"https://api.example", "HTTPS://API.example.:443//", "api.example", "https://me:pw@api.example"}},
		{"api.example:80", false, []string{"http://api.example"}},
		{"api.example:443/k8s/a", false, []string{"https://api.example/k8s/a/", "https://api.example:443/k8s/a"}},
		{"api.example:443/k8s/A", false, []string{"https://api.example/k8s/A"}},
		{"127.0.0.1:6443", true, []string{"https://localhost:6443", "127.0.0.1:6443"}},
		{"[::1]:443", true, []string{"https://[0:0::1]"}},
		{"10.0.0.5:443", true, []string{"https://10.0.0.5"}},
		{"192.0.2.1:443", false, []string{"https://192.0.2.1"}},
		{"https://a b", false, []string{"https://a b"}},
	}
	for i, server := range servers {
		for _, spelling := range server.spellings {
			if key, private := kubeconfig.ServerKey(spelling), kubeconfig.IsPrivateServer(spelling); key != server.key || private != server.private {
				t.Errorf("%s: got %s, and private is %v", spelling, key, private)
			}
			for j, other := range servers {
				if same := kubeconfig.SameServer(spelling, other.spellings[0]); same != (i == j) {
					t.Errorf("%s and %s: got %v", spelling, other.spellings[0], same)
				}
			}
		}
	}
	if kubeconfig.SameServer("", "") {
		t.Error("two missing addresses are the same server")
	}
}
