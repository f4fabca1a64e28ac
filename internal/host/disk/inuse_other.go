//go:build !windows

package disk

// InUse reports whether err says that another program has the file open. Only Windows minds that.
func InUse(error) bool { return false }

func mayBeInUse(error) bool { return false }
