//go:build !unix

package doctor

import "io/fs"

// owned is false where a file's mode does not say who may read it.
func owned(fs.FileInfo) bool { return false }
