package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

// missingPrograms returns those that a change to a cluster takes, and that are not on PATH.
func missingPrograms(env *testenv.Env) (missing []string) {
	for _, program := range []string{"bash", "kubectl", "kube-apiserver", "etcd"} {
		if env.Command(program).Err != nil {
			missing = append(missing, program)
		}
	}
	return missing
}

// startShop starts a real API server with one deployment, and lists it in the stand-in
// as a production cluster.
func startShop(env *testenv.Env) (stop func(), err error) {
	host := &testcluster.Host{Folder: filepath.Dir(env.Home), Abort: func(err error) { panic(failure{err}) }}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = fmt.Errorf("cannot start an API server: %w", r.error)
		default:
			panic(r)
		}
	}()
	stop = host.Close
	cluster := testcluster.Start(host, env, testcluster.Options{Name: "shop"})
	cluster.EKS.Tags = map[string]string{"env": "prod"}
	env.AWS.AddCluster(cluster.EKS)
	env.Must(host, "kubectl", "--kubeconfig", cluster.AdminKubeconfig, "create", "deployment", "web", "--image", "web", "--replicas", "6")
	return stop, nil
}

// A failure carries an error out of testcluster, which expects a test to end at one.
type failure struct{ error }

// showChange makes a change that the person approves, and takes it back.
func showChange(env *testenv.Env) {
	// A script, unlike a person, must give a context's whole name.
	shop := strings.TrimSpace(env.Run("kcm", "ls", "shop.*", "-o", "name").Stdout)
	script := []string{`eval "$(kcm init bash)"`}
	for _, line := range []string{"kcm use " + shop, "kubectl scale deployment web --replicas 0", "kcm revert", "kcm log"} {
		script = append(script, fmt.Sprintf("echo; echo '$ %s'; %[1]s", line))
	}
	// A no fails its command, which says why. That ends this part, and not the demo.
	_ = attached(env, "bash", "-e", "-c", strings.Join(script, "\n"))
}
