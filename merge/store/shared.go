package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// stageShared prepares to write into another user's file, as kubectl does. Only its
// owner could replace it and keep it theirs.
func (st *staging) stageShared(pieces [][]byte) error {
	f, err := os.OpenFile(st.target, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrPermission) {
		return hint.With(fmt.Errorf("%s belongs to another user, and you may not change it", st.old.Path),
			"ask its owner for the right, or put a file of your own before it in KUBECONFIG")
	} else if err != nil {
		return st.failed(err)
	}
	st.temp, st.inPlace = "", true
	st.content = bytes.Join(pieces, nil)
	return f.Close()
}

// overwrite changes a file from old to data. What makes it longer is written first,
// so that a full disk leaves it as it was.
func (st *staging) overwrite(old, data []byte) error {
	f, err := os.OpenFile(st.target, os.O_RDWR, 0)
	if err != nil {
		return st.failed(err)
	}
	defer f.Close()
	lockOpenFile(f)
	if !holds(f, old) {
		return st.moved()
	}
	shared := min(len(old), len(data))
	if _, err := f.WriteAt(data[shared:], int64(shared)); err != nil {
		return st.failed(errors.Join(err, f.Truncate(int64(len(old)))))
	}
	_, err = f.WriteAt(data[:shared], 0)
	if err == nil {
		err = f.Truncate(int64(len(data)))
	}
	if err == nil {
		err = f.Sync()
	}
	if err != nil {
		return hint.With(fmt.Errorf("%s may be half written: %w", st.old.Path, err), `"kcm undo" brings back the last version`)
	}
	return nil
}

// exposures warns of each write that puts a credential where other users can read it.
func exposures(writes []merge.Write) []error {
	var warnings []error
	for _, w := range writes {
		if info, err := os.Stat(w.Path); err == nil && openToOthers(info) && w.AddsSecret() {
			warning := fmt.Errorf("other users can read %s (mode %04o), and this change puts a credential in it", w.Path, info.Mode().Perm())
			warnings = append(warnings, hint.With(warning, `run "chmod go-rwx %s"`, text.Word(w.Path)))
		}
	}
	return warnings
}
