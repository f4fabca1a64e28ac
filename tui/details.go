package tui

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"kcm/internal/index/selector"
	"kcm/internal/text"
	"kcm/merge"
)

const (
	// fullDetails and briefDetails are the heights of the two detail panes.
	fullDetails, briefDetails = 4, 2
	// fullDetailsWidth is the least that fits two labelled columns.
	fullDetailsWidth = 70
	// expiresSoon is when a certificate's end turns into a warning.
	expiresSoon = 30 * 24 * time.Hour
)

// details describes one context below the list.
type details struct {
	theme   *theme
	query   query
	context *merge.Context
	now     time.Time
}

func (d details) full(room int) []string {
	th, c := d.theme, d.context
	const leftLabel, rightLabel = len("identity") + gap, len("namespace") + gap
	certLabel, expiry := d.expiry()
	namespace := text.Safe(namespaceOf(c))
	rightWidth := min(max(room/3, rightLabel+width(namespace), rightLabel+width(expiry)), room/2)
	leftWidth := room - gap - gap - rightWidth
	field := func(label, value string, labelWidth, n int) string {
		if value == "" {
			return ""
		}
		shorten := clipMiddle
		if label == "source" || label == "tags" {
			shorten = clip // These lists begin with what matters most.
		}
		return th.faint.Render(pad(label, labelWidth)) + shorten(value, n-labelWidth)
	}
	pair := func(label, value, otherLabel, otherValue string) string {
		if otherValue == "" {
			return spaces(gap) + field(label, value, leftLabel, room-gap)
		}
		return spaces(gap) + pad(field(label, value, leftLabel, leftWidth), leftWidth) +
			spaces(gap) + field(otherLabel, otherValue, rightLabel, rightWidth)
	}
	originLabel, origin := "source", d.source()
	if origin == "" {
		originLabel, origin = "file", text.Safe(c.File)
	}
	return []string{
		pair("server", d.server(), "", ""),
		pair("identity", th.join(d.identity(), text.Safe(c.Auth)), "namespace", namespace),
		pair(originLabel, origin, "version", d.fact("version")),
		pair("tags", paintTags(th, d.query, c, th.plain), certLabel, expiry),
	}
}

func (d details) brief(room int) []string {
	th, c := d.theme, d.context
	parts := []string{text.Safe(namespaceOf(c)), d.fact("version"), d.identity()}
	if label, expiry := d.expiry(); expiry != "" {
		// What is about to break comes first, where it cannot be clipped.
		at := len(parts)
		if _, end := d.firstEnd(); end.Sub(d.now) < expiresSoon {
			at = 0
		}
		parts = slices.Insert(parts, at, th.faint.Render(label)+" "+expiry)
	}
	return []string{spaces(gap) + clipMiddle(d.server(), room-gap), spaces(gap) + th.join(parts...)}
}

func (d details) server() string {
	if d.context.Server == "" {
		return d.theme.warn.Render(`none; run "kcm doctor"`)
	}
	return text.Safe(d.context.Server)
}

// identity shows the role and the profile as facts where it can, because those
// are searched and so carry highlights.
func (d details) identity() string {
	if d.context.Facts["role"] != "" || d.context.Facts["profile"] != "" {
		return d.theme.join(d.fact("profile"), d.role())
	}
	if d.context.Provider != "" && d.context.Identity == "" {
		return "ambient login"
	}
	return text.Safe(cmp.Or(d.context.Identity, d.context.User))
}

// role gives the whole ARN only for a role outside the cluster's own account.
func (d details) role() string {
	if facts := d.context.Facts; facts["account"] != "" && strings.Contains(facts["role"], ":"+facts["account"]+":") {
		return "role " + d.searched(selector.Role(d.context))
	}
	return d.fact("role")
}

func (d details) source() string {
	parts := []string{d.searched(d.context.Provider), d.fact("accountName"), d.fact("account"), d.fact("region")}
	if selector.Stale(d.context) {
		parts = slices.Insert(parts, 0, d.theme.warn.Render("no longer listed"))
	}
	for _, key := range slices.Sorted(maps.Keys(d.context.Facts)) {
		switch key {
		case "accountName", "account", "region", "profile", "role", "version", "stale":
		case "cluster":
			// It is news only when the context has been given another name.
			if !strings.Contains(d.context.Name, d.context.Facts[key]) {
				parts = append(parts, d.fact(key))
			}
		default:
			parts = append(parts, d.fact(key))
		}
	}
	return d.theme.join(parts...)
}

func (d details) fact(key string) string { return d.searched(d.context.Facts[key]) }

func (d details) searched(s string) string {
	s = text.Safe(s)
	return d.theme.paint(s, d.query.marks(s, false), d.theme.plain)
}

// firstEnd returns whichever of the two certificates ends first.
func (d details) firstEnd() (label string, end time.Time) {
	cert, ca := d.context.CertExpiry, d.context.CAExpiry
	if cert.IsZero() || !ca.IsZero() && ca.Before(cert) {
		return "CA", ca
	}
	return "cert", cert
}

func (d details) expiry() (label, value string) {
	label, end := d.firstEnd()
	date := end.UTC().Format(time.DateOnly)
	switch left := end.Sub(d.now); {
	case end.IsZero():
		return "", ""
	case left <= 0:
		return label, d.theme.danger.Render("expired " + date)
	case left < 24*time.Hour:
		return label, d.theme.warn.Render("expires within a day")
	case left < expiresSoon:
		return label, d.theme.warn.Render("expires in " + text.Count(int(left/(24*time.Hour)), "day"))
	}
	return label, "until " + date
}

// namespaceOf is the namespace that kubectl would use.
func namespaceOf(c *merge.Context) string { return cmp.Or(c.Namespace, "default") }
