//go:build unix

package source_test

import (
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func TestEntriesRunKcmByAPathThatSurvivesAnUpgrade(t *testing.T) {
	env := testenv.New(t)
	env.AWS.AddCluster(standin.Cluster{Name: "api"})
	real := filepath.Join(env.Home, "Cellar", "kcm", "1.2.3", "kcm")
	env.Must(t, "mkdir", "-p", filepath.Dir(real))
	env.Must(t, "cp", testenv.Kcm(t), real)
	writes := func(want string) {
		t.Helper()
		env.Must(t, real, "sync", "eks", "--name", "api")
		if file := env.Read(t, env.Kubeconfig); !strings.Contains(file, "command: "+want+"\n") {
			t.Errorf("want the command %s in:\n%s", want, file)
		}
	}
	link := filepath.Join(env.Bin, "kcm")
	env.Must(t, "ln", "-s", real, link)
	writes(link)
	env.PrependPath(filepath.Dir(real))
	writes("kcm")
}
