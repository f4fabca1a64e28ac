package disk

import (
	"errors"

	"golang.org/x/sys/windows"
)

// InUse reports whether err says that another program has the file open.
func InUse(err error) bool { return errors.Is(err, windows.ERROR_SHARING_VIOLATION) }

// mayBeInUse includes a denial, which is how a rename over an open file fails.
func mayBeInUse(err error) bool { return InUse(err) || errors.Is(err, windows.ERROR_ACCESS_DENIED) }
