//go:build linux

package tunnels

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
)

// installAsKrewDoes puts kcm in a folder named after a version, behind a link, and
// removes any other version.
func (u user) installAsKrewDoes(version string) {
	krew := filepath.Join(u.Home, ".krew")
	check.Must(u, os.RemoveAll(krew))
	program := u.Write(u, filepath.Join(krew, "store", "kcm", version, "kcm"), u.Read(u, testenv.Kcm(u)))
	check.Must(u, os.Chmod(program, 0o700))
	check.Must(u, os.Mkdir(filepath.Join(krew, "bin"), 0o700))
	check.Must(u, os.Symlink(program, filepath.Join(krew, "bin", "kubectl-kcm")))
}

func TestAsAKubectlPlugin(t *testing.T) {
	newSite(t).test(t, "its entries outlast an upgrade", func(u user) {
		path := u.Getenv("PATH")
		defer u.Set("PATH", path)
		withoutKcm := slices.DeleteFunc(filepath.SplitList(path), func(folder string) bool {
			_, err := os.Stat(filepath.Join(folder, "kcm"))
			return err == nil
		})
		u.Set("PATH", strings.Join(append(withoutKcm, filepath.Join(u.Home, ".krew", "bin")), ":"))

		u.installAsKrewDoes("v1.0.0")
		u.runs("kubectl kcm sync eks --region us-east-1 --alias test --via "+hop, "1 added")
		u.installAsKrewDoes("v1.1.0")
		u.is("user/default")
		u.runs("kubectl kcm exec test -- kubectl get ns", "kube-system")
		u.runs("kubectl kcm sync eks --region us-east-1", "nothing written")
		u.runs("kubectl kcm doctor")
		u.fails("kubectl kcm use absent", `run "kubectl kcm ls"`)
		u.runs(`bash -c 'eval "$(kubectl kcm init bash)"; kcm use test && echo $KUBECONFIG && kubectl get ns'`, "pins", "kube-system")
	})
}
