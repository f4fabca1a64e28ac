// Package browser opens web pages for the person at this machine.
package browser

import (
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"kcm/internal/host/process"
)

// IsLocal reports whether [Open] shows a page in a browser that can reach this
// machine's loopback address.
func IsLocal() bool {
	// Over SSH, and in an editor's container, $BROWSER leads to another machine.
	remote := os.Getenv("SSH_CONNECTION") + os.Getenv("SSH_TTY") + os.Getenv("CODESPACES") + os.Getenv("REMOTE_CONTAINERS")
	return remote == "" && command() != nil
}

// Open shows a page if it can. The caller prints the address too.
func Open(page string) {
	words := command()
	u, err := url.Parse(page)
	if words == nil || err != nil {
		return
	}
	// The openers would also run a file, or the handler of any other scheme.
	if u.Scheme != "https" && (u.Scheme != "http" || !net.ParseIP(u.Hostname()).IsLoopback()) {
		return
	}
	if at := slices.Index(words, "%s"); at > 0 {
		words[at] = page
	} else {
		words = append(words, page)
	}
	cmd := exec.Command(words[0], words[1:]...)
	process.Detach(cmd)
	if cmd.Start() == nil {
		_ = cmd.Process.Release()
	}
}

// command returns the program that opens a page, or nil if there is none.
func command() []string {
	var choices [][]string
	for _, choice := range filepath.SplitList(os.Getenv("BROWSER")) {
		choices = append(choices, []string{choice}, strings.Fields(choice))
	}
	if os.Getenv("WSL_DISTRO_NAME") != "" {
		// The browser is on the Windows side, even where WSL has a display.
		choices = append(choices, []string{"wslview"}, []string{"rundll32.exe", "url.dll,FileProtocolHandler"})
	}
	switch {
	case runtime.GOOS == "darwin":
		choices = append(choices, []string{"open"})
	case runtime.GOOS == "windows":
		choices = append(choices, []string{"rundll32", "url.dll,FileProtocolHandler"})
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		choices = append(choices, []string{"xdg-open"})
	}
	// These need the terminal, which kcm is using.
	textBrowsers := []string{"lynx", "links", "elinks", "w3m", "www-browser"}
	for _, words := range choices {
		if len(words) == 0 || slices.Contains(textBrowsers, filepath.Base(words[0])) {
			continue
		}
		if _, err := exec.LookPath(words[0]); err == nil {
			return words
		}
	}
	return nil
}
