package columns

import "strings"

// Wrap breaks a message at spaces so that its lines fit in width, and starts each line after
// the first with indent. The message may be styled.
//
// A command must stay on one line to be copied, so it never breaks between double quotes, nor
// after words that announce a command, such as "run:". A piece that is too long gets a line to itself.
func Wrap(message string, width int, indent string) string {
	if width <= 0 || Width(message) <= width {
		return message
	}
	var b strings.Builder
	used := 0
	for i, piece := range pieces(message) {
		switch size := Width(piece); {
		case i == 0:
			used = size
		case used+1+size <= width || used <= Width(indent): // a break there would gain nothing
			b.WriteString(" ")
			used += 1 + size
		default:
			b.WriteString("\n" + indent)
			used = Width(indent) + size
		}
		b.WriteString(piece)
	}
	return b.String()
}

// pieces splits a message at each space where it may break.
func pieces(message string) []string {
	var all []string
	start, quoted := 0, false
	for i := 0; i < len(message); i++ {
		switch c := message[i]; {
		case c == '\\' && quoted && strings.HasPrefix(message[i+1:], `"`):
			i++
		case c == '"':
			quoted = !quoted
		case c == ' ' && !quoted:
			all, start = append(all, message[start:i]), i+1
			if announcesCommand(message[:i]) {
				return append(all, message[start:])
			}
		}
	}
	return append(all, message[start:])
}

// announcesCommand reports whether the rest of a message, after this start, is a command.
func announcesCommand(start string) bool {
	words, ok := strings.CutSuffix(start, ":")
	return ok && (strings.HasSuffix(words, " run") || strings.HasSuffix(words, " write") || strings.Contains(words, "add this line"))
}
