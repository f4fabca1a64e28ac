package awsauth

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"unicode"
	"unicode/utf8"

	"kcm/internal/host/bounded"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

// A section is the keys under one heading. A key that is present counts, even
// with an empty value.
type section map[string]string

func (s section) has(key string) bool {
	_, ok := s[key]
	return ok
}

// A headed section is one as it stands in a file.
type headed struct {
	heading string
	keys    section
}

// readText returns the content of an AWS file. A missing file is empty.
func readText(path string) (string, error) {
	data, err := bounded.File(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", hint.With(fmt.Errorf("cannot read the AWS configuration: %w", err),
			"check the file, its permissions, AWS_CONFIG_FILE and AWS_SHARED_CREDENTIALS_FILE")
	}
	return string(decode.Text(data)), nil
}

// parseINI follows Python's configparser, which the AWS CLI uses:
//   - A comment takes a whole line. After a value, "#" and quotes are part of it.
//   - A line that is indented further than the key before it continues that key's value.
//   - Keys ignore case, and headings do not.
//   - The keys under [DEFAULT] belong to every section.
//
// Its errors never quote a line, which may hold a secret.
func parseINI(content string) ([]headed, error) {
	if strings.Contains(content, "\x00") {
		return nil, errors.New("it is not in UTF-8")
	}
	content = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content)
	var (
		sections  []headed
		seen      = map[string]bool{}
		defaults  = section{}
		current   section
		key       string
		keyIndent int
		value     strings.Builder
		number    int
	)
	for raw := range strings.Lines(content) {
		number++
		fault := func(what string) error { return fmt.Errorf("line %d %s", number, what) }
		line := strings.TrimSpace(raw)
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		indent := utf8.RuneCountInString(raw) - utf8.RuneCountInString(strings.TrimLeftFunc(raw, unicode.IsSpace))
		if key != "" && indent > keyIndent {
			value.WriteString("\n" + line)
			current[key] = value.String()
			if current[key][0] == '\n' && !strings.Contains(line, "=") {
				return nil, fault(`is indented under a key with no value, and has no "="`)
			}
			continue
		}
		key, keyIndent = "", indent

		if end := strings.LastIndex(line, "]"); line[0] == '[' && end > 1 {
			switch heading := line[1:end]; {
			case heading == "DEFAULT":
				current = defaults
			case seen[heading]:
				return nil, fault("repeats an earlier heading")
			default:
				seen[heading], current = true, section{}
				sections = append(sections, headed{heading, current})
			}
			continue
		}
		separator := strings.IndexAny(line, "=:")
		if current == nil {
			return nil, fault("comes before the first heading")
		}
		if separator < 1 {
			return nil, fault(`is neither a heading nor "key = value"`)
		}
		key = strings.ToLower(strings.TrimSpace(line[:separator]))
		if current.has(key) {
			return nil, fault("repeats a key of its section")
		}
		value.Reset()
		value.WriteString(strings.TrimSpace(line[separator+1:]))
		current[key] = value.String()
	}
	for i, s := range sections {
		sections[i].keys = overlay(defaults, s.keys)
	}
	return sections, nil
}

// overlay returns the keys of both sections. Those of top win.
func overlay(bottom, top section) section {
	both := section{}
	maps.Copy(both, bottom)
	maps.Copy(both, top)
	return both
}

// pairs reads lines of the form "key = value", as they are indented under a service's name.
func pairs(lines string) section {
	keys := section{}
	for line := range strings.Lines(lines) {
		if key, value, ok := strings.Cut(line, "="); ok {
			keys[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return keys
}
