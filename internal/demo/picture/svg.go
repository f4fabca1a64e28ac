package main

import (
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// The sizes of a cell and of the margin, in pixels.
const (
	cellWidth  = 8.4
	cellHeight = 19
	margin     = 14
)

const background, foreground, faint = "#1c2128", "#cdd9e5", "#768390"

// palette has the colours that the picker uses, by their SGR codes.
var palette = map[int]string{31: "#f47067", 32: "#57ab5a", 33: "#c69026", 36: "#39c5cf"}

// A pen is the style that escape sequences have set.
type pen struct {
	colour                          string
	bold, faint, underline, reverse bool
}

// apply reads the parameters of one SGR sequence.
func (p *pen) apply(parameters string) {
	for field := range strings.SplitSeq(parameters, ";") {
		code, _ := strconv.Atoi(field) // an empty one means 0
		switch code {
		case 0:
			*p = pen{}
		case 1:
			p.bold = true
		case 2:
			p.faint = true
		case 4:
			p.underline = true
		case 7:
			p.reverse = true
		case 31, 32, 33, 36, 39:
			p.colour = palette[code]
		}
	}
}

func (p pen) ink() string {
	switch {
	case p.colour != "":
		return p.colour
	case p.faint:
		return faint
	}
	return foreground
}

func (p pen) attributes() string {
	attributes := fmt.Sprintf(`fill=%q`, p.ink())
	if p.reverse {
		attributes = fmt.Sprintf(`fill=%q`, background)
	}
	if p.bold {
		attributes += ` font-weight="bold"`
	}
	if p.underline {
		attributes += ` text-decoration="underline"`
	}
	return attributes
}

// token is an SGR sequence, a word, or the spaces between words.
var token = regexp.MustCompile(`\x1b\[([0-9;]*)m|[^\x1b ]+| +`)

// svgOf draws a screen as tmux captures it. Each word is placed by itself, so that
// columns line up whatever font the viewer has.
func svgOf(screen string, columns int) string {
	lines := strings.Split(strings.TrimSuffix(screen, "\n"), "\n")
	var (
		bands, words strings.Builder
		p            pen
	)
	for row, line := range lines {
		x, top := float64(margin), margin+row*cellHeight
		for _, match := range token.FindAllStringSubmatch(line, -1) {
			if match[0][0] == ansi.ESC {
				p.apply(match[1])
				continue
			}
			width := float64(ansi.StringWidth(match[0])) * cellWidth
			if p.reverse {
				fmt.Fprintf(&bands, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill=%q shape-rendering="crispEdges"/>`+"\n",
					x, top, width, cellHeight, p.ink())
			}
			if match[0][0] != ' ' {
				fmt.Fprintf(&words, `<text x="%.1f" y="%d" textLength="%.1f" %s>%s</text>`+"\n",
					x, top+cellHeight*3/4, width, p.attributes(), html.EscapeString(match[0]))
			}
			x += width
		}
	}
	width, height := int(float64(columns)*cellWidth)+2*margin, len(lines)*cellHeight+2*margin
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="13.95">
<rect width="%[1]d" height="%[2]d" rx="8" fill=%[3]q/>
%[4]s%[5]s</svg>
`, width, height, background, bands.String(), words.String())
}
