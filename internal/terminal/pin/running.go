package pin

import (
	"strings"

	"kcm/internal/host/process"
)

// Described returns the pin that a value of [Variable] stands for, as it is now, or nil.
func Described(brief *string) *Pin {
	if brief == nil {
		return nil
	}
	p := decode([]byte(*brief))
	if p == nil {
		return nil
	}
	return Load(p.Path)
}

// Running returns the pin of each "kcm exec" and "kcm shell" that has not ended.
func Running() []*Pin {
	var all []*Pin
	for _, path := range pinsIn(Folder()) {
		if !process.Alive(ownerOf(path)) {
			continue
		}
		if p := Load(path); p.Private && p.family() == strings.TrimSuffix(path, ".yaml") {
			all = append(all, p)
		}
	}
	return all
}
