package merge

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"

	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/decode"
)

// unwrap returns the kubeconfig inside what people paste: a Markdown fence, base64
// or both. Any other data comes back as it is.
func unwrap(data []byte) []byte { return decodeBase64(unfence(data)) }

// unfence keeps what is between Markdown fences, on the lines where it was. Of
// several blocks it keeps those that look like a kubeconfig.
func unfence(data []byte) []byte {
	const mostBlocks = 1000
	text := decode.Text(data)
	if !bytes.Contains(text, []byte("```")) && !bytes.Contains(text, []byte("~~~")) {
		return data
	}
	if doc, err := yamledit.Parse(data); err == nil && doc.Root().Get("contexts") != nil {
		return data // the fence is inside a value or a comment
	}
	// Every second piece is a block. A fence that never closes means a cut-off paste.
	pieces := regexp.MustCompile("(?:```+|~~~+)(?:[ \t]*[A-Za-z]+[ \t]*\r?(?m:$))?").Split(string(text), 2*mostBlocks)
	if len(pieces)%2 == 0 {
		return data
	}
	var kept strings.Builder
	blocks := 0
	for i, piece := range pieces {
		if i%2 == 0 || len(pieces) > 3 && !strings.Contains(piece, "contexts") {
			kept.WriteString(strings.Repeat("\n", strings.Count(piece, "\n")))
			continue
		}
		if blocks++; blocks > 1 {
			kept.WriteString("\n---\n")
		}
		kept.WriteString(piece)
	}
	return []byte(kept.String())
}

// decodeBase64 cannot mistake a kubeconfig for base64, which has no colon.
func decodeBase64(data []byte) []byte {
	text := decode.Text(data)
	if bytes.ContainsRune(text, ':') {
		return data
	}
	packed := strings.Trim(strings.Join(strings.Fields(string(text)), ""), "\"=")
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if decoded, err := encoding.DecodeString(packed); err == nil && bytes.ContainsRune(decoded, ':') {
			return decoded
		}
	}
	return data
}
