package remote

import (
	"fmt"
	"strings"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testcluster"
)

const clusterResource = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.cluster.x-k8s.io
  annotations: {api-approved.kubernetes.io: unapproved}
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {plural: clusters, kind: Cluster}
  versions:
  - {name: v1beta1, served: true, storage: false, schema: &any {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - {name: v1beta2, served: true, storage: true, schema: *any}
`

func TestClusterAPIOnARealAPIServer(t *testing.T) {
	u := newUser(t)
	manager := testcluster.Start(t, u.Env, testcluster.Options{})
	u.Write(t, u.Kubeconfig, manager.Kubeconfig(t, "hub", manager.AdminToken))
	u.wants(2, "kcm sync capi", "--context")
	u.wants(1, "kcm sync capi --context hbu", `the nearest is "hub"`)
	u.wants(1, "kcm sync capi --context hub", "does not serve cluster.x-k8s.io")

	u.Write(t, "resource.yaml", clusterResource)
	u.wants(0, "kubectl apply -f resource.yaml && kubectl wait --for condition=established -f resource.yaml")
	manager.AddNamespace(t, "shop")
	var clusters strings.Builder
	for _, name := range []string{"api", "eks", "new", "web", "web-user"} {
		fmt.Fprintf(&clusters, "---\n{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, "+
			"metadata: {name: %s, namespace: shop, labels: {app: %[1]s}}, spec: {topology: {version: v1.33.1}}}\n", name)
	}
	u.Write(t, "clusters.yaml", clusters.String())
	u.wants(0, "kubectl create -f clusters.yaml")
	for name, value := range map[string]string{
		"api":      manager.Kubeconfig(t, "api-admin@api", manager.LimitedToken),
		"eks":      kubeconfigtest.Single("eks", "https://eks.invalid", "fake-short-lived"),
		"eks-user": kubeconfigtest.Single("eks", "https://eks.invalid", "fake-for-people"),
		"web":      kubeconfigtest.Single("web", "https://web.invalid", "fake-web"),
		"web-user": kubeconfigtest.Single("web-user", "https://web-user.invalid", "fake-web-user"),
	} {
		manager.AddSecret(t, "shop", name+"-kubeconfig", map[string]string{"value": value})
	}

	u.wants(0, "kcm sync capi --context hub --tag app=api", "1 added")
	u.wants(0, "kubectl --context api.shop.hub auth whoami", testcluster.LimitedUser)
	u.wants(0, "kcm sync capi --context hub --prune --save hub", "3 added", "skipped new", "no kubeconfig yet")
	u.wants(0, "kcm export eks.shop.hub", "fake-for-people")
	u.wants(0, "kcm export web.shop.hub", "https://web.invalid")
	u.wants(0, "kcm ls -o json", `"version": "1.33.1"`)
	u.wants(0, "kcm sync", "nothing written")

	// AKS has a name of its own for the Secret that is for people.
	manager.AddSecret(t, "shop", "web-kubeconfig-user", map[string]string{"value": kubeconfigtest.Single("web", "https://web.invalid", "fake-on-aks")})
	u.wants(0, "kcm sync", "1 updated")
	u.wants(0, "kcm export web.shop.hub", "fake-on-aks")

	// The source follows its context through a rename, and back.
	u.wants(0, "kcm rename hub centre && kcm sync", "nothing written")
	u.wants(0, "kcm undo && kcm sync", "nothing written")

	// A cluster whose Secret has gone still exists.
	u.wants(0, "kubectl -n shop delete cluster/eks secret/api-kubeconfig")
	u.wants(0, "kcm sync", "removed   eks.shop.hub", "1 removed", "skipped api")

	// Someone who may read one namespace is told how to name it.
	u.Write(t, "limited.yaml", manager.Kubeconfig(t, "hub", manager.LimitedToken))
	u.wants(0, "kubectl -n shop create role reader --verb get,list --resource secrets,clusters.cluster.x-k8s.io && "+
		"kubectl -n shop create rolebinding reader --role reader --user "+testcluster.LimitedUser)
	u.wants(1, "kcm sync capi --context hub --kubeconfig limited.yaml", "--cluster-namespace")
	u.wants(0, "kcm sync capi --context hub --kubeconfig limited.yaml --cluster-namespace shop", "2 added")
}
