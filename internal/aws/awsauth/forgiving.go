package awsauth

import (
	"os"
	"regexp"
	"strings"
)

// The AWS CLI's reading of the files comes first. Where that fails, the Go SDK's
// decides who signs: see [chain.sdkProfile]. The SDK cannot list profiles or sessions,
// so this file reads the names and the other settings in the same spirit.

// parseForgiving never fails. It skips what it cannot read, and indentation counts
// only under a key without a value. Repeated sections are merged, and the later key wins.
func parseForgiving(content string) []headed {
	var (
		sections []headed
		byName   = map[string]section{}
		current  section
		parent   string // the key without a value that indented lines belong to
		nested   strings.Builder
	)
	for raw := range strings.Lines(content) {
		line := strings.TrimSpace(raw)
		heading, _, _ := strings.Cut(line, "]")
		separator := strings.IndexAny(line, "=:")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[':
			if heading = strings.TrimSpace(heading[1:]); byName[heading] == nil {
				byName[heading] = section{}
				sections = append(sections, headed{heading, byName[heading]})
			}
			current, parent = byName[heading], ""
		case current == nil || separator < 1:
		case parent != "" && (raw[0] == ' ' || raw[0] == '\t'):
			nested.WriteString("\n" + line)
			current[parent] = nested.String()
		default:
			key := strings.ToLower(strings.TrimSpace(line[:separator]))
			if current[key], parent = tidy(line[separator+1:]), ""; current[key] == "" {
				delete(current, key)
				parent = key
				nested.Reset()
			}
		}
	}
	return sections
}

// namedForgiving is [named] for names that need no quotes around a space.
func namedForgiving(sections []headed, kind string) map[string]section {
	byName := map[string]section{}
	for _, s := range sections {
		first, name, _ := strings.Cut(strings.Replace(s.heading, "\t", " ", 1), " ")
		if kind == "profile" && s.heading == "default" {
			first, name = kind, s.heading
		}
		if name = tidy(name); first == kind && name != "" {
			byName[name] = overlay(byName[name], s.keys)
		}
	}
	return byName
}

// tidy takes a comment from the end of a value, and quotes from around it.
func tidy(value string) string {
	for _, comment := range []string{" #", " ;", "\t#", "\t;"} {
		value, _, _ = strings.Cut(value, comment)
	}
	value = strings.TrimSpace(value)
	for _, quote := range []string{`"`, `'`} {
		if parts := strings.Split(value, quote); len(parts) == 3 && parts[0]+parts[2] == "" {
			return parts[1]
		}
	}
	return value
}

// file returns a setting that is a path. It is tidied if no such file exists.
func (s section) file(key string) string {
	if _, err := os.Stat(s[key]); err != nil {
		return tidy(s[key])
	}
	return s[key]
}

// checkWords fails for a setting that AWS would refuse, because the AWS CLI has taken
// quotes, a comment or the next line for a part of it.
func (s section) checkWords(profile string, keys ...string) error {
	for _, key := range keys {
		if strings.ContainsAny(s[key], " \t\n\"'") {
			return misconfigured(profile, "its %s holds a space or a quote", key)
		}
	}
	return nil
}

// needsShell reports whether a shell would do more with a line than split it.
func needsShell(line string) bool {
	quoted := regexp.MustCompile(`'[^']*'|"[^"$` + "`" + `]*"`)
	return tidy(line) != line || strings.ContainsAny(quoted.ReplaceAllString(line, ""), "$~|&;<>*?(`%")
}
