package remote

import (
	"testing"

	"kcm/internal/testing/standin/rancher"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testvault"
)

func TestTheGuardHoldsBackACredentialFromVault(t *testing.T) {
	const context = "prod.secret"
	u := newUser(t)
	vault := testvault.Start(t, u.Env)
	cluster := testcluster.Start(t, u.Env, testcluster.Options{})
	vault.Put("prod", "kubeconfig", cluster.Kubeconfig(t, "default", cluster.AdminToken))
	u.wants(0, "kcm sync vault secret && kcm protect 'prod*' --access read-only")
	u.wants(1, "kubectl get namespaces", "real credential would allow anything")
	u.wants(0, "kcm exec "+context+" --read-only --yes -- kubectl get namespaces", "kube-system")
	u.wants(0, "kcm exec "+context+" --yes -- kubectl get namespaces", "kube-system")
	u.wants(1, "kcm exec "+context+" --yes -- kubectl create namespace shop", "kcm unlock")

	// A context is still guarded when it has been given another address.
	u.wants(0, "kubectl config set-cluster "+context+" --server "+cluster.URL+"/other")
	u.wants(1, "kubectl get namespaces", "real credential would allow anything")
	u.wants(0, "kubectl config set-cluster "+context+" --server "+cluster.URL)

	u.wants(0, "kcm unlock "+context+" --global --yes && kubectl create namespace shop", "created")
}

func TestTheGuardHoldsBackRanchersKeyForOneCluster(t *testing.T) {
	u := newUser(t)
	server, _ := rancherOf(t)
	server.LogIn(u.Env, rancher.Key)
	u.wants(0, "kcm sync rancher && kcm protect 'shop.*' --access locked")
	u.wants(1, reachShop, "real credential would allow anything")
	u.wants(0, "kubectl --context local.127.0.0.1 get --raw /version", "reached")
	u.wants(0, "kubectl config set-cluster shop.127.0.0.1 --server "+server.URL+"/k8s/clusters/c-m-1/moved")
	u.wants(1, reachShop, "real credential would allow anything")
	u.wants(0, "kcm unlock shop.127.0.0.1 --global --yes && "+reachShop, "reached")
}
