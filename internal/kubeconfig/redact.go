package kubeconfig

import (
	"slices"
	"strings"

	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/decode"
	"kcm/internal/text/secret"
)

// public are the keys whose values may be shown. Any other value is hidden, so
// that a secret in an unknown field or a foreign extension stays one.
var public = []string{
	"apiVersion", "as", "as-groups", "as-uid", "certificate-authority", "client-certificate", "client-key", "cluster",
	"clusters", "colors", "command", "contexts", "current-context", "disable-compression", "insecure-skip-tls-verify",
	"installHint", "interactiveMode", "kind", "name", "namespace", "preferences", "provideClusterInfo", "proxy-url",
	"server", "tls-server-name", "tokenFile", "user", "username", "users",
}

// Redact returns the texts of two versions of a file with their secrets hidden.
// A secret that only the second has reads differently, so a diff still shows it.
func Redact(before, after []byte) (string, string) {
	r := redactor{old: map[string]bool{}}
	first := r.sections(before)
	r.second = true
	return first, r.sections(after)
}

type redactor struct {
	old    map[string]bool
	second bool
	// giveUp is set for a key that has swallowed its value, as in {token:abc}, and
	// for a mapping too large to edit key by key.
	giveUp bool
}

func (r *redactor) standIn(key, value, text string) string {
	if !r.second {
		r.old[value] = true
	}
	if key == "certificate-authority-data" || key == "client-certificate-data" {
		text = "DATA+OMITTED"
	}
	if r.second && len(r.old) > 0 && !r.old[value] {
		return text + "-NEW"
	}
	return text
}

// sections takes a large file piece by piece, which needs far less memory.
func (r *redactor) sections(data []byte) string {
	var b strings.Builder
	for s := range sections(data) {
		b.WriteString(r.file(s.text)[s.lead:])
	}
	return b.String()
}

func (r *redactor) file(data []byte) string {
	r.giveUp = false
	data = decode.Text(data)
	doc, err := yamledit.Parse(data)
	if err != nil || !doc.Root().Is(yamledit.Mapping) {
		return r.lines(string(data))
	}
	if ignored, _ := Ignored(doc); ignored > 0 {
		return r.lines(string(data))
	}
	r.mapping(doc.Edit())
	out, err := doc.Bytes()
	if err != nil || r.giveUp || mergesInPlace(string(out)) {
		return r.lines(string(data))
	}
	var b strings.Builder
	for line := range strings.Lines(string(out)) {
		if code, comment, ok := strings.Cut(line, "#"); ok {
			line = code + "#" + r.comment(comment)
		}
		b.WriteString(line)
	}
	return b.String()
}

// mergesInPlace reports a merge key whose values are written out behind it. An
// edit would override them, and leave them standing.
func mergesInPlace(text string) bool {
	for _, rest := range strings.Split(text, "<<:")[1:] {
		if rest, _, _ = strings.Cut(rest, "\n"); !strings.HasPrefix(strings.TrimLeft(rest, " ["), "*") || strings.Contains(rest, "{") {
			return true
		}
	}
	return false
}

// comment hides more in YAML that was commented out than it does in prose.
func (r *redactor) comment(text string) string {
	words := strings.Fields(text)
	item := len(words) > 1 && words[0] == "-"
	if item {
		words = words[1:]
	}
	if item && len(words) == 1 || len(words) > 1 && strings.HasSuffix(words[0], ":") && words[0] == strings.ToLower(words[0]) {
		body := strings.TrimRight(text, "\r\n")
		return strings.TrimSuffix(r.lines(body), "\n") + text[len(body):]
	}
	return secret.Text(text)
}

func (r *redactor) mapping(n *yamledit.Node) {
	const mostKeys = 1000
	var keys []string
	for key := range n.Pairs() {
		keys = append(keys, key.Text())
		r.giveUp = r.giveUp || strings.Contains(key.Text(), ":") && n.Get(key.Text()).Null()
	}
	if len(keys) > mostKeys {
		r.giveUp = true
		return
	}
	name := n.Get("name").Text()
	seen := map[string]bool{}
	for _, key := range keys {
		if seen[key] {
			n.DropOverridden(key)
			continue
		}
		seen[key] = true
		switch v := n.Get(key); {
		case key == "extension" && name == MarkName, key == "value" && secret.Harmless(name):
		case v.Is(yamledit.Mapping):
			r.mapping(n.Edit(key, yamledit.Mapping))
		case v.Is(yamledit.Sequence):
			r.sequence(key, n.Edit(key, yamledit.Sequence))
		default:
			r.scalar(key, v, func(with *yamledit.Node) { n.Set(key, with) })
		}
	}
}

func (r *redactor) sequence(key string, n *yamledit.Node) {
	var args []string
	for _, element := range n.Elements() {
		args = append(args, element.Text())
	}
	if key == "args" {
		args = secret.Args(args)
	}
	for i, place := range n.Places() {
		switch v := place.Value(); {
		case v.Is(yamledit.Mapping):
			r.mapping(place.Edit(yamledit.Mapping))
		case v.Is(yamledit.Sequence):
			r.sequence("", place.Edit(yamledit.Sequence))
		case key != "args":
			r.scalar(key, v, place.Set)
		case args[i] != v.Text():
			place.Set(yamledit.String(r.standIn(key, v.Text(), args[i])))
		}
	}
}

func (r *redactor) scalar(key string, v *yamledit.Node, set func(*yamledit.Node)) {
	switch text := v.Text(); {
	case v.Null() || text == "":
	case !slices.Contains(public, key):
		set(yamledit.String(r.standIn(key, text, secret.Hidden)))
	case shown(key, text) != text:
		set(yamledit.String(shown(key, text)))
	}
}

// shown returns what may be shown of the value of a public key.
func shown(key, value string) string {
	switch key {
	case "server", "proxy-url":
		return secret.Address(value)
	case "command":
		return secret.Command(value)
	case "installHint":
		return secret.Text(value)
	}
	return value
}

// lines hides secrets in text that cannot be followed as one document. A line
// keeps its value only if that is a single word behind a public key.
func (r *redactor) lines(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \r\n")
		body := strings.TrimLeft(line, " \t-#")
		b.WriteString(line[:len(line)-len(body)])
		key, value, isPair := strings.Cut(body+" ", ": ")
		value = strings.TrimSpace(value)
		switch {
		case strings.Trim(body, "{}[],") == "":
			b.WriteString(body)
		case !isPair || strings.ContainsAny(key, " {[,"):
			b.WriteString(r.standIn("", body, secret.Hidden))
		case value == "" || slices.Contains(public, strings.Trim(key, `"`)) && !strings.ContainsAny(strings.TrimSuffix(value, ","), " ,:") ||
			strings.Trim(key, `"`) == "server" && !strings.ContainsAny(value, " @?#"):
			b.WriteString(secret.Text(body))
		default:
			b.WriteString(key + ": " + r.standIn(key, value, secret.Hidden))
		}
		b.WriteByte('\n')
	}
	return b.String()
}
