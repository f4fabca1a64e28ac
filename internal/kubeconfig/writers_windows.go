package kubeconfig

import (
	"errors"

	"golang.org/x/sys/windows"
)

// watch opens the file without sharing it with writers, which fails if there is one.
// It lets go at once, because a writer that came now would fail instead of waiting.
func watch(path string) (*Watch, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return &Watch{}, nil
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.GENERIC_READ, share, nil, windows.OPEN_EXISTING, 0, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, ErrBeingWritten
	}
	if err == nil {
		_ = windows.CloseHandle(handle)
	}
	return &Watch{Sure: err == nil}, nil
}
