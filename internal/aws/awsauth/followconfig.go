package awsauth

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"kcm/internal/host/bounded"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
	"kcm/internal/text"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

const (
	followProfile = "kcm-context"
	followMark    = "\n# kcm wrote this file for followAWS. Above is a copy of your AWS config; make changes there.\n"
)

// identityKeys are the beginnings of the keys that decide who a profile is, and where.
var identityKeys = []string{
	"aws_", "sso_", "role_", "credential_", "source_profile", "web_identity_token_file", "login_session",
	"mfa_serial", "external_id", "duration_seconds", "region",
}

// WriteFollowConfig returns an AWS config file and a profile in it that gets its
// credentials from "COMMAND token aws", and its other settings, such as ca_bundle,
// from the profile named like.
//
// The AWS tools read one config file, so this one begins with a copy of the user's,
// whose profiles then still work. All terminals share it. ownFile is the user's
// AWS_CONFIG_FILE, if any.
func WriteFollowConfig(ownFile, command, like string) (path, profile string, err error) {
	if ownFile, err = filepath.Abs(xdg.Expand(cmp.Or(ownFile, "~/.aws/config"))); err != nil {
		return "", "", err
	}
	content, err := bounded.File(ownFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", hint.With(fmt.Errorf("followAWS cannot read the AWS configuration: %w", err), "check the file and its permissions")
	}
	copied, _, _ := strings.Cut(string(decode.Text(content)), followMark)
	sections, _ := parseINI(copied) // The AWS tools will report a fault in the copy.
	profiles := named(sections, "profile")

	twins := map[string]section{}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		twins[twinName(name)] = profiles[name]
	}
	twins[followProfile] = profiles["default"]
	if profile = twinName(like); twins[profile] == nil {
		profile = followProfile
	}
	var out strings.Builder
	out.WriteString(copied + followMark)
	for _, name := range slices.Sorted(maps.Keys(twins)) {
		writeTwin(&out, name, command, twins[name])
	}

	path = filepath.Join(xdg.State(), "aws", stamp.Digest(ownFile, command)[:16]+".config")
	if err := saveReadOnly(path, out.String()); err != nil {
		return "", "", hint.With(fmt.Errorf("followAWS cannot write %s: %w", path, err),
			"check the folder's permissions, and the free space")
	}
	return path, profile, nil
}

// twinName needs no quotes, which the CLI and the SDKs read differently.
func twinName(profile string) string {
	return followProfile + "-" + strings.Map(func(c rune) rune {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '-' {
			return c
		}
		return '_'
	}, profile)
}

func writeTwin(out *strings.Builder, name, command string, like section) {
	quoted := text.Word(command)
	if runtime.GOOS == "windows" {
		quoted = `"` + command + `"`
	}
	fmt.Fprintf(out, "\n[profile %s]\ncredential_process = %s token aws\n", name, quoted)
	for _, key := range slices.Sorted(maps.Keys(like)) {
		if !slices.ContainsFunc(identityKeys, func(start string) bool { return strings.HasPrefix(key, start) }) {
			fmt.Fprintf(out, "%s = %s\n", key, strings.ReplaceAll(like[key], "\n", "\n  "))
		}
	}
}

// saveReadOnly makes "aws configure" fail on the copy, where its change would be lost.
func saveReadOnly(path, content string) error {
	if saved, err := bounded.File(path); err == nil && string(saved) == content {
		return nil
	}
	if runtime.GOOS == "windows" {
		_ = os.Chmod(path, 0o600) // Windows cannot replace a read-only file.
	}
	if err := xdg.Save(path, []byte(content)); err != nil {
		return err
	}
	return os.Chmod(path, 0o400)
}
