package manual

import (
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// teamSection returns the part of a page that has a test of its own, since it starts from a bare machine.
func teamSection(page string) string {
	_, section, _ := strings.Cut(page, "\n## Sharing with a team\n")
	section, _, _ = strings.Cut(section, "\n## ")
	return section
}

func TestAColleagueFollowsTheTeamSection(t *testing.T) {
	testenv.Kcm(t)
	testenv.Need(t, "sh")
	env := testenv.New(t)
	env.Unset("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")
	_, err := env.AWS.AddFleet(standin.Fleet{Accounts: 2, Regions: 1, Clusters: 2}, t.TempDir())
	must(t, err)
	var settings, transcript string
	for _, b := range block.FindAllStringSubmatch(teamSection(env.Read(t, filepath.Join(testenv.Root(), "docs", "settings.md"))), -1) {
		if b[1] == "yaml" {
			settings = b[2]
		} else {
			transcript += b[2]
		}
	}
	shared := env.Write(t, "platform/kcm.yaml", settings)
	layers := shared + ":" + filepath.Join(env.Home, ".config", "kcm", "config.yaml")

	// Before the first login, the doctor points the way, and at the right file.
	advice := env.Must(t, "env", "KCM_CONFIG="+layers, "kcm", "doctor").Stdout
	for _, want := range []string{`run "kcm sync" to`, `kcm.yaml: the Identity Center login "corp"`, "kcm.yaml: the protected rule"} {
		if !strings.Contains(advice, want) {
			t.Errorf("want %q in:\n%s", want, advice)
		}
	}
	env.Must(t, "sh", "-e", "-c", unattended.Replace(transcript))

	const prod, staging = "api.platform-prod.Admin", "api.platform-staging.Admin"
	env.Set("KCM_CONFIG", layers)
	for _, step := range []struct {
		line string
		code int
		want string
	}{
		{"kcm ls -o name", 0, prod + "\n" + staging + "\n"},
		{"kcm ls -l protected -o name", 0, prod + "\n"},
		{"kcm export " + staging + " --token -f ci.yaml && grep -c 'token: k8s-aws-v1' ci.yaml", 0, "1\n"},
		{"kcm alias stage " + staging + " && kcm protect stage --access ask >/dev/null && kcm ls -l protected -o name", 0, prod + "\n" + staging + "\n"},
		{"kcm export " + prod + " --token --yes", 1, ""},
		{"kcm protect --tag env=prod --remove 2>&1 | grep -c 'is in .*kcm.yaml'", 0, "1\n"},
		{"kcm rm " + staging + " --exclude 2>&1 | grep -c 'replaces that in .*kcm.yaml'; kcm undo >/dev/null", 0, "1\n"},
		{"cat platform/kcm.yaml", 0, settings},
		{"mv platform gone; kcm use " + staging + " --yes", 1, ""},
	} {
		if r := env.Run("sh", "-c", step.line); r.Code != step.code || strings.TrimSpace(r.Stdout) != strings.TrimSpace(step.want) {
			t.Errorf("%s: %v", step.line, r)
		}
	}
}
