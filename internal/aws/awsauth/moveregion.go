package awsauth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"kcm/internal/aws/credcache"
	"kcm/internal/host/bounded"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

// saveRegion corrects sso_region once a login has succeeded in another region, as the
// AWS CLI does. Every AWS tool sends the login's token to the region in that file.
func (s *Session) saveRegion(ctx context.Context) error {
	if !s.moved {
		return nil
	}
	configFile, _ := Files()
	if err := s.rewriteRegion(ctx, configFile); err != nil {
		err = fmt.Errorf("%s has moved to %s, and %s cannot be changed: %w", s.label(), s.config.Region, configFile, err)
		return hint.With(err, "set its sso_region to %s there; the login is saved", s.config.Region)
	}
	s.moved = false
	return nil
}

func (s *Session) rewriteRegion(ctx context.Context, configFile string) error {
	release, err := credcache.Lock(ctx, stamp.Digest("config", configFile))
	if err != nil {
		return err
	}
	defer release()
	path, err := filepath.EvalSymlinks(configFile)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	content, err := bounded.File(path)
	if err != nil {
		return err
	}
	region := regexp.MustCompile(`(?i)^([ \t]*sso_region[ \t]*[=:][ \t]*["']?)[\w-]+`)
	var sections [][][]byte // the lines of each
	for line := range bytes.Lines(content) {
		if sections == nil || bytes.HasPrefix(bytes.TrimSpace(line), []byte("[")) {
			sections = append(sections, nil)
		}
		sections[len(sections)-1] = append(sections[len(sections)-1], line)
	}
	var changed []byte
	found := false
	for _, lines := range sections {
		ours := s.isConfiguredBy(parseForgiving(string(decode.Text(bytes.Join(lines, nil)))))
		for _, line := range lines {
			if ours && region.Match(line) {
				line, found = region.ReplaceAll(line, []byte("${1}"+s.config.Region)), true
			}
			changed = append(changed, line...)
		}
	}
	if !found {
		return errors.New("its sso_region was not found")
	}
	return xdg.Save(path, changed)
}

// isConfiguredBy reports whether a section is the login's own, or a profile that uses it.
func (s *Session) isConfiguredBy(one []headed) bool {
	for _, profile := range namedForgiving(one, "profile") {
		return profile["sso_session"] == s.Name && (s.Name != "" || profile["sso_start_url"] == s.StartURL)
	}
	return namedForgiving(one, "sso-session")[s.Name] != nil
}
