package awsauth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"kcm/internal/aws/credcache"
	"kcm/internal/host/bounded"
	"kcm/internal/host/stamp"
	"kcm/internal/text"
	"kcm/internal/text/decode"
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
	err := appendLines(configFile, lines, func(content []byte) error { return checkAbsent(content, kind, name) })
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot add %s to %s: %w", text.Safe(lines[0]), configFile, err)
	if errors.Is(err, ErrSectionExists) {
		return hint.With(err, "choose another name, or edit that section")
	}
	return hint.With(err, "check the file's content and permissions, and the free space")
}

func checkSectionName(kind, name string) error {
	if name == "" || strings.ContainsAny(name, `[]'"\#;`) || strings.ContainsFunc(name, unicode.IsControl) {
		return hint.With(fmt.Errorf("%q cannot be the name of an AWS %s", name, kind), "use letters, digits, dots and dashes")
	}
	return nil
}

// appendLines adds lines after a blank one, with the line ends that the file has,
// if check accepts the content.
func appendLines(path string, lines []string, check func(content []byte) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	release, err := credcache.Lock(context.Background(), stamp.Digest("config", path))
	if err != nil {
		return err
	}
	defer release()
	f, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	content, err := bounded.All(f, bounded.Limit)
	if err != nil {
		return err
	}
	if err := check(content); err != nil {
		return err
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

// checkAbsent fails if a config file has the section, however its name is quoted.
func checkAbsent(content []byte, kind, name string) error {
	if bytes.IndexByte(content, 0) >= 0 {
		return errors.New("it is not in UTF-8")
	}
	sections, err := parseINI(string(decode.Text(content)))
	if err != nil {
		return err
	}
	if named(sections, kind)[name] != nil {
		return ErrSectionExists
	}
	return nil
}
