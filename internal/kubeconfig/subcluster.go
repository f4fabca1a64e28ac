package kubeconfig

import (
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"
)

// Subcluster returns the cluster that a user's plugin asks for where one server fronts
// several, or "". Teleport's tsh names it by --kube-cluster, within a --teleport-cluster.
func Subcluster(u *api.AuthInfo) string {
	if u == nil || u.Exec == nil {
		return ""
	}
	flag := func(name string) string {
		for i, arg := range u.Exec.Args {
			if value, joined := strings.CutPrefix(arg, name+"="); joined {
				return value
			} else if arg == name && i+1 < len(u.Exec.Args) {
				return u.Exec.Args[i+1]
			}
		}
		return ""
	}
	if flag("--kube-cluster") == "" {
		return ""
	}
	return flag("--teleport-cluster") + "/" + flag("--kube-cluster")
}
