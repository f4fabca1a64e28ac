package yamledit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// block writes a new collection. Each line starts with its line break.
func (l layout) block(n *Node, indent int) string {
	var b strings.Builder
	for _, it := range n.items {
		if !it.removed {
			b.WriteString(l.blockItem(it, indent))
		}
	}
	return b.String()
}

func (l layout) blockItem(it *item, indent int) string {
	margin := l.eol + strings.Repeat(" ", indent)
	if it.key == nil {
		return margin + "-" + l.afterDash(it.value.resolve(), indent)
	}
	return margin + l.inline(it.key, "", false) + ":" + l.afterKey(it.value.resolve(), indent)
}

func (l layout) afterDash(v *Node, indent int) string {
	if !v.filled() {
		return " " + l.inline(v, "", false)
	}
	return " " + strings.TrimLeft(l.block(v, indent+2), " \r\n")
}

func (l layout) afterKey(v *Node, indent int) string {
	switch {
	case !v.filled():
		return " " + l.inline(v, "", false)
	case v.kind == Sequence:
		return l.block(v, indent+l.dashStep)
	}
	return l.block(v, indent+l.step)
}

// inline writes a new value in flow style, which in a JSON file is JSON.
func (l layout) inline(n *Node, margin string, inFlow bool) string {
	if n.kind == Scalar {
		return l.scalar(n, inFlow)
	}
	opener, separator, closer := "[", ", ", "]"
	if n.kind == Mapping {
		opener, closer = "{", "}"
	}
	inner := margin
	switch {
	case l.multiline && n.filled():
		if strings.HasPrefix(margin, "\t") {
			inner += "\t"
		} else {
			inner += strings.Repeat(" ", l.step)
		}
		opener, separator, closer = opener+l.eol+inner, ","+l.eol+inner, l.eol+margin+closer
	case l.json:
		separator = ","
	}
	var parts []string
	for _, it := range n.items {
		if !it.removed {
			parts = append(parts, l.inlineItem(it, inner))
		}
	}
	return opener + strings.Join(parts, separator) + closer
}

func (l layout) inlineItem(it *item, margin string) string {
	value := l.inline(it.value.resolve(), margin, true)
	switch {
	case it.key == nil:
		return value
	case l.json && !l.multiline:
		return l.inline(it.key, "", true) + ":" + value
	}
	return l.inline(it.key, "", true) + ": " + value
}

func (l layout) scalar(n *Node, inFlow bool) string {
	switch {
	case n.tag != "":
		return n.tag + " " + doubleQuoted(n.text)
	case n.plain && n.text == "":
		return "null"
	case n.plain && n.text != "-" && strings.Trim(n.text, alphanumeric+"+-._~") == "":
		// Numbers, booleans and null, in any spelling, keep their type this way.
		return n.text
	case l.json:
		return doubleQuoted(n.text)
	}
	return scalarText(n.text, 0, inFlow)
}

const (
	letters      = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumeric = letters + "0123456789"
)

// keywords are not strings in YAML 1.1, which kubectl reads.
var keywords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// canBePlain reports whether every YAML reader takes s, unquoted, as that string.
func canBePlain(s string, inFlow bool) bool {
	word := strings.TrimPrefix(strings.TrimPrefix(s, "-"), "-")
	if word == "" || !strings.Contains(letters+"/", word[:1]) || strings.HasSuffix(s, ":") {
		return false
	}
	if len(s) <= 5 && slices.Contains(keywords, strings.ToLower(s)) || inFlow && strings.Contains(s, ":") {
		return false
	}
	return strings.Trim(s, alphanumeric+"_-./:@+=") == ""
}

// scalarText writes a string, with the given quote if that can hold it.
func scalarText(s string, quote byte, inFlow bool) string {
	switch {
	case quote == 0 && canBePlain(s, inFlow):
		return s
	case quote == '\'' && !strings.ContainsFunc(s, needsEscape):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return doubleQuoted(s)
}

// needsEscape leaves out the higher planes: YAML and JSON share no escape for
// them, and both take them as they are.
func needsEscape(r rune) bool { return r <= 0xffff && !unicode.IsPrint(r) }

// doubleQuoted writes a string that is both YAML and JSON.
func doubleQuoted(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		case needsEscape(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
