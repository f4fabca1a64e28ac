//go:build linux

package browser

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUnderWSLThePageOpensInWindows(t *testing.T) {
	for _, c := range []struct{ distribution, installed, want string }{
		{"Debian", "xdg-open rundll32.exe wslview", "wslview"},
		{"Debian", "xdg-open rundll32.exe", "rundll32.exe url.dll,FileProtocolHandler"},
		{"Debian", "xdg-open", "xdg-open"},
		{"", "xdg-open rundll32.exe wslview", "xdg-open"},
	} {
		dir := t.TempDir()
		for name := range strings.FieldsSeq(c.installed) {
			if err := os.WriteFile(filepath.Join(dir, name), nil, 0o700); err != nil {
				t.Fatal(err)
			}
		}
		t.Setenv("PATH", dir)
		t.Setenv("BROWSER", "")
		t.Setenv("DISPLAY", ":0")
		t.Setenv("WSL_DISTRO_NAME", c.distribution)
		if got := strings.Join(command(), " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
