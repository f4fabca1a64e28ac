package keeper

import (
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"

	"kcm/internal/host/xdg"
	"kcm/internal/terminal/pin"
	"kcm/internal/text/hint"
)

func asideDir() string { return filepath.Join(xdg.State(), "set-aside") }

func newAsidePath() string { return filepath.Join(asideDir(), pin.NewID()+".yaml") }

// setAside keeps what cannot be carried, and returns where.
func setAside(data []byte) (string, error) {
	path := newAsidePath()
	if err := xdg.Save(path, data); err != nil {
		return "", hint.With(fmt.Errorf("cannot keep what another tool wrote: %w", err), "free some space")
	}
	return path, nil
}

// setAsideAdditions is setAside for what an edit adds or changes. Without any, it returns "".
func (e *edit) setAsideAdditions() (string, error) {
	added := e.additions()
	if isEmpty(added) {
		return "", nil
	}
	data, err := clientcmd.Write(*added)
	if err != nil {
		return "", err
	}
	return setAside(data)
}

// A Leftover is something that a tool wrote to a pin, and that is in no real file.
type Leftover struct {
	Path string
	// Problem says why it still waits in its pin. It is empty for a file that was set aside.
	Problem string
}

// Leftovers returns what the user has yet to deal with.
func Leftovers() []Leftover {
	var all []Leftover
	files, _ := os.ReadDir(asideDir()) // there may be none
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".yaml" {
			all = append(all, Leftover{Path: filepath.Join(asideDir(), file.Name())})
		}
	}
	for _, p := range edited(Every) {
		if p.Problem != "" {
			all = append(all, Leftover{p.Path, p.Problem})
		}
	}
	return all
}
