package awsauth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"kcm/internal/aws/credcache"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// ErrSectionExists is for a section that [AppendSection] would repeat. The AWS CLI
// refuses a file that has one heading twice.
var ErrSectionExists = errors.New("the section exists already")

// A Setting is one line of a section.
type Setting struct{ Key, Value string }

// AppendSection adds a section such as [profile NAME] or [sso-session NAME] to the
// end of an AWS config file, and creates the file if need be. Every byte that was
// there stays, as do the file's mode, owner and links. Empty values are left out.
func AppendSection(configFile, kind, name string, settings ...Setting) error {
	if err := checkSectionName(kind, name); err != nil {
		return err
	}
	lines := []string{"[" + kind + " " + name + "]"}
	if strings.ContainsFunc(name, unicode.IsSpace) {
		lines[0] = "[" + kind + " '" + name + "']"
	}
	for _, s := range settings {
		if strings.ContainsFunc(s.Value, unicode.IsControl) {
			return fmt.Errorf("the %s %q holds a control character", s.Key, s.Value)
		}
		if s.Value != "" {
			lines = append(lines, s.Key+" = "+s.Value)
		}
	}
	err := appendLines(configFile, lines, func(content []byte) bool { return hasSection(content, kind, name) })
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot add %s to %s: %w", text.Safe(lines[0]), configFile, err)
	if errors.Is(err, ErrSectionExists) {
		return hint.With(err, "choose another name, or edit that section")
	}
	return hint.With(err, "check the file's permissions, and the free space")
}

func checkSectionName(kind, name string) error {
	if name == "" || strings.ContainsAny(name, `[]'"\#;`) || strings.ContainsFunc(name, unicode.IsControl) {
		return hint.With(fmt.Errorf("%q cannot be the name of an AWS %s", name, kind), "use letters, digits, dots and dashes")
	}
	return nil
}

// appendLines adds lines after a blank one, with the line ends that the file has.
func appendLines(path string, lines []string, exists func(content []byte) bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	release, err := credcache.Lock(context.Background(), credcache.Digest("config", path))
	if err != nil {
		return err
	}
	defer release()
	f, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	content, err := io.ReadAll(f)
	if err != nil {
		return err
	}
	if exists(content) {
		return ErrSectionExists
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return errors.New("it is not in UTF-8")
	}
	lineEnd := "\n"
	if bytes.Contains(content, []byte("\r\n")) {
		lineEnd = "\r\n"
	}
	addition := strings.Join(lines, lineEnd) + lineEnd
	switch {
	case len(content) == 0, bytes.HasSuffix(content, []byte(lineEnd+lineEnd)):
	case bytes.HasSuffix(content, []byte("\n")):
		addition = lineEnd + addition
	default:
		addition = lineEnd + lineEnd + addition
	}
	if _, err := f.WriteString(addition); err != nil {
		// Half a section would break every AWS tool.
		return errors.Join(err, os.Truncate(path, int64(len(content))))
	}
	return f.Sync()
}

// hasSection reports whether a config file has the heading, however it is quoted.
func hasSection(content []byte, kind, name string) bool {
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		line, opened := strings.CutPrefix(strings.TrimSpace(line), "[")
		heading, _, closed := strings.Cut(line, "]")
		if !opened || !closed {
			continue
		}
		if heading == "default" {
			heading = "profile default"
		}
		rest, ofKind := strings.CutPrefix(strings.TrimSpace(heading), kind)
		if ofKind && strings.Trim(rest, " \t'\"") == name {
			return true
		}
	}
	return false
}
