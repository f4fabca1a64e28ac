package kubeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/util/homedir"

	"kcm/internal/host/bounded"
	"kcm/internal/host/disk"
	"kcm/internal/host/xdg"
	"kcm/internal/text/hint"
)

// Variable lists the files that kubectl reads.
const Variable = "KUBECONFIG"

// Paths returns the [Files] that kubectl reads for a value of KUBECONFIG.
func Paths(list string) []string { return Files(filepath.SplitList(list)...) }

// Files makes paths absolute, and splits none. A file that is named twice, in any
// spelling, counts once. With no path, the result is kubectl's default file.
func Files(named ...string) []string {
	var paths []string
	for _, path := range named {
		if path == "" {
			continue
		}
		if abs, err := filepath.Abs(path); err == nil {
			path = abs
		}
		if !slices.ContainsFunc(paths, func(other string) bool { return Target(other) == Target(path) }) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return []string{filepath.Join(Folder(), "config")}
	}
	return paths
}

// Folder returns kubectl's ".kube". On Windows that need not be in the user's profile:
// client-go looks at HOME first.
func Folder() string {
	return filepath.Join(cmp.Or(homedir.HomeDir(), xdg.Home()), ".kube")
}

// Target follows the links in an absolute path, also to a file that does not
// exist yet.
func Target(path string) string {
	for range 40 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
		dir := filepath.Dir(path)
		if dir == path {
			break
		}
		dir = Target(dir)
		link, err := os.Readlink(path)
		if err != nil {
			return filepath.Join(dir, filepath.Base(path))
		}
		if path = link; !filepath.IsAbs(link) {
			path = filepath.Join(dir, link)
		}
		if _, err := os.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			break // a loop of links
		}
	}
	return path
}

// Open opens a kubeconfig. A missing one gives an error that is [fs.ErrNotExist].
func Open(path string) (*os.File, fs.FileInfo, error) {
	f, err := disk.Open(path)
	if err != nil {
		return nil, nil, hint.With(err, "check the path and its permissions")
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = hint.With(fmt.Errorf("%s is a folder", path), "name a kubeconfig file inside it")
	case info.Size() > MaxSize:
		err = TooLarge(path)
	default:
		return f, info, nil
	}
	return nil, nil, errors.Join(err, f.Close())
}

// Read returns a kubeconfig's bytes, with the errors of [Open]. A pipe gives the
// same bytes each time.
func Read(path string) ([]byte, error) {
	if info, isPipe := statPipe(path); isPipe {
		return readPipe(path, info)
	}
	return readFile(path)
}

func readFile(path string) ([]byte, error) {
	f, _, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(f, path)
}

// ReadAll reads a kubeconfig of up to [MaxSize] bytes. The name is for messages.
func ReadAll(r io.Reader, name string) ([]byte, error) {
	data, err := bounded.All(r, MaxSize)
	if errors.Is(err, bounded.TooLarge(MaxSize)) {
		return nil, TooLarge(name)
	}
	return data, err
}

// ReadReferenced reads a certificate, key or token that an entry names. It does
// not wait on a pipe or a device.
func ReadReferenced(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	data, err := bounded.File(path)
	return data, hint.With(err, "check the path and its permissions")
}
