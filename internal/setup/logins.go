// Package setup works out what "kcm setup" does on this machine: which logins to
// sync, which lines the shell's startup files need, and which rules to propose.
package setup

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"kcm/internal/aws/awsauth"
	"kcm/internal/host/xdg"
	"kcm/internal/settings"
	"kcm/internal/text"
)

// A Login is a way into a cloud, with the source that would find its clusters.
type Login struct {
	// About names it for a person. Name is the one under which to save the source.
	About, Name string
	Source      settings.Source
}

// Logins returns those of this machine that no saved source uses. It only looks at
// files. If the AWS files cannot be read, it returns the others with the error.
func Logins(saved settings.Sources) ([]Login, error) {
	var logins []Login
	var faults error
	add := func(about, name, provider, option string, value any) {
		s := settings.Source{Provider: provider, Options: settings.Options{}}
		faults = errors.Join(faults, s.Options.Set(option, value))
		name = text.FirstFree(name, func(name string) bool {
			_, taken := saved[name]
			return taken || slices.ContainsFunc(logins, func(l Login) bool { return l.Name == name })
		})
		logins = append(logins, Login{about, name, s})
	}
	isSaved := func(provider, session string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(saved)), func(s settings.Source) bool {
			return s.Provider == provider && s.Options["ssoSession"].Value == session
		})
	}

	catalogue, err := awsauth.ReadCatalogue()
	for _, session := range catalogue.SessionNames() {
		if !isSaved("eks", session) {
			add("the Identity Center login "+session, session, "eks", "ssoSession", session)
		}
	}
	if profiles := catalogue.ProfilesBesideSessions(); len(profiles) > 0 && !isSaved("eks", "") {
		add(text.Count(len(profiles), "AWS profile")+" ("+text.List(profiles, 3)+")", "aws", "eks", "profiles", profiles)
	}
	if hasLogin("gcloud", gcloudFolder(), "credentials.db") && !isSaved("gke", "") {
		add("the login of gcloud", "google", "gke", "allProjects", true)
	}
	if hasLogin("az", azFolder(), "msal_token_cache.*", "service_principal_entries.*") && !isSaved("aks", "") {
		add("the login of az", "azure", "aks", "allSubscriptions", true)
	}
	return logins, errors.Join(err, faults)
}

// hasLogin reports whether a cloud's program is installed, and has left one of the files in
// which it keeps logins. Asking the program would take seconds.
func hasLogin(program, folder string, patterns ...string) bool {
	_, err := exec.LookPath(program)
	entries, _ := os.ReadDir(folder) // no folder, no login
	return err == nil && slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, e.Name()) // the patterns are well formed
			return matches
		})
	})
}

func gcloudFolder() string {
	base := filepath.Join(xdg.Home(), ".config")
	if runtime.GOOS == "windows" {
		base = os.Getenv("APPDATA")
	}
	return cmp.Or(os.Getenv("CLOUDSDK_CONFIG"), filepath.Join(base, "gcloud"))
}

func azFolder() string {
	return cmp.Or(os.Getenv("AZURE_CONFIG_DIR"), filepath.Join(xdg.Home(), ".azure"))
}
