package text

import "testing"

func TestCommandsSuitTheSystem(t *testing.T) {
	got := []string{DeleteCommand(`C:\kube\config.lock`), WritableCommand(`C:\my kube\config`), WithPathVariable("A", "b c", "kcm")}
	want := []string{`rm -f 'C:\kube\config.lock'`, `chmod u+w 'C:\my kube\config'`, "A='b c' kcm"}
	if onWindows {
		want = []string{`del C:\kube\config.lock`, `attrib -r "C:\my kube\config"`, "$env:A = 'b c'; kcm"}
	}
	for i := range got {
		if got[i] != want[i] {
			t.Errorf("got %s, want %s", got[i], want[i])
		}
	}
}
