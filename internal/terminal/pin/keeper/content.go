package keeper

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/host/disk"
	"kcm/internal/host/xdg"
	"kcm/internal/terminal/pin"
)

// Each content has its ID in an extension near its start, and in a user that sorts last.
// Tools keep both, so the two tell what a tool started from, and that it finished writing.
const (
	startExtension = "pin-checksum"
	head           = `# kcm made this file for one terminal, and carries changes to your kubeconfig.
apiVersion: v1
extensions:
- name: ` + startExtension + `
  extension: {value: "sum-%s"}
current-context: %+q
`
	endUserSuffix = "~kcm"
	endIDOpen     = "kcm-content-"
	endIDClose    = "-end"
	endUser       = "- name: %s\n  user:\n    username: " + endIDOpen + "%s" + endIDClose + "\n"
	// lastLine comes after the users, because the AWS CLI keeps this order and adds its user at their end.
	lastLine = "kind: Config\n"

	// keptContents is how many a program may be behind when it saves the one that it loaded.
	keptContents = 16
	// wholeDir has the entries of whole pins, as hard links to the cache. Other pins have theirs in the record.
	wholeDir = "whole"
)

// pieces returns the bytes of a content whose entries are t.
func pieces(p *pin.Pin, c pin.Content, t text) [][]byte {
	e, name := t.forPin(p.Path), endUserSuffix
	if withoutUsers, none := bytes.CutSuffix(e, []byte(" []\n")); none {
		e = append(slices.Clone(withoutUsers), '\n')
	} else if last := e[max(bytes.LastIndex(e, []byte("\n# user ")), 0):].names("user"); len(last) > 0 && last[0] >= name {
		name = fmt.Sprintf("%+q", last[0]+name)
	}
	top, end := fmt.Appendf(nil, head, c.ID, cmp.Or(c.Context, pin.NoContext)), fmt.Appendf(nil, endUser+lastLine, name, c.ID)
	if c.IDOnce {
		e, end = t.forPin(p.Path), nil
	}
	return append(append([][]byte{top}, e.withNamespaces(c.Namespaces)...), end)
}

// startID returns the ID at a config's start, or "".
func startID(config *api.Config) string {
	extension, ok := config.Extensions[startExtension].(*runtime.Unknown)
	if !ok {
		return ""
	}
	_, id, _ := strings.Cut(string(extension.Raw), "sum-")
	id, _, _ = strings.Cut(id, `"`)
	return cmp.Or(id, "cut")
}

// findEndID returns the last ID in some text, or "".
func findEndID(data []byte) string {
	at := bytes.LastIndex(data, []byte(endIDOpen))
	if at < 0 {
		return ""
	}
	id, _, closed := bytes.Cut(data[at+len(endIDOpen):], []byte(endIDClose))
	if !closed {
		return ""
	}
	return string(id)
}

// takeEndID removes the user that holds a config's last ID, and returns that, or "".
func takeEndID(config *api.Config) (id string) {
	maps.DeleteFunc(config.AuthInfos, func(name string, u *api.AuthInfo) bool {
		found := findEndID([]byte(u.Username))
		if found == "" || !strings.HasSuffix(name, endUserSuffix) {
			return false
		}
		id = found
		return true
	})
	return id
}

// textFor returns a content's entries. Their sum is "" if they are gone.
func textFor(p *pin.Pin, c pin.Content) text {
	if c.Entries != "" {
		return text{entries: entries(c.Entries), sum: c.Sum}
	}
	if saved, _ := readText(inPins(p, c.File)); saved.sum == c.Sum {
		return saved
	}
	return text{}
}

func inPins(p *pin.Pin, file string) string {
	return filepath.Join(filepath.Dir(p.Path), filepath.FromSlash(file))
}

func nameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), ".yaml") }

func latest(p *pin.Pin) pin.Content {
	if len(p.Contents) == 0 {
		return pin.Content{}
	}
	return p.Contents[len(p.Contents)-1]
}

func latestText(p *pin.Pin) text { return textFor(p, latest(p)) }

// contentFor returns what t and p's record make together, but for its ID and file.
func contentFor(p *pin.Pin, t text) pin.Content {
	return pin.Content{Sum: t.sum, Context: p.Context, Namespaces: p.Namespaces()}
}

// isLatest reports whether c is like p's latest content.
func isLatest(p *pin.Pin, c pin.Content) bool {
	last := latest(p)
	return last.ID != "" && !last.IDOnce && last.Sum == c.Sum && last.Context == c.Context && maps.Equal(last.Namespaces, c.Namespaces)
}

// addContent makes c, whose entries are t, p's latest content.
func addContent(p *pin.Pin, c pin.Content, t text) error {
	if isLatest(p, c) && latestText(p).sum != "" {
		return nil
	}
	if c.ID = pin.NewID(); p.Scope.IsWhole() {
		c.File = path.Join(wholeDir, nameOf(p.Path)+"."+t.sum)
	} else {
		c.Entries = string(t.entries)
	}
	if textFor(p, c).sum == "" {
		if err := saveText(inPins(p, c.File), t); err != nil {
			return err
		}
	}
	p.Contents = append(slices.Clone(p.Contents[max(len(p.Contents)+1-keptContents, 0):]), c)
	return nil
}

func saveText(file string, t text) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	// Another kcm may have replaced the cache meanwhile, and then a later edit counts as a replacement.
	if t.file != "" && os.Link(t.file, file) == nil {
		return nil
	}
	return xdg.SaveCache(file, t.encode("copy"))
}

// removeTexts deletes the entries of some contents, unless p still has a use for them.
func removeTexts(p *pin.Pin, contents []pin.Content) {
	for _, c := range contents {
		if c.File != "" && !slices.ContainsFunc(p.Contents, func(kept pin.Content) bool { return kept.File == c.File }) {
			_ = disk.Remove(inPins(p, c.File)) // it goes at a later sweep
		}
	}
}
