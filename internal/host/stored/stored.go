// Package stored reads and writes kcm's own JSON files. Each is an object with a
// "version" field, which this package adds and checks.
package stored

import (
	"encoding/json"
	"errors"
	"fmt"

	"kcm/internal/host/bounded"
	"kcm/internal/host/xdg"
)

// The errors of a file that exists but cannot be used.
var (
	ErrNewer   = errors.New("it was written by a newer kcm")
	ErrDamaged = errors.New("it is damaged")
)

// A Format is one version of one kind of file. T is a struct without a version field.
type Format[T any] struct{ Version int }

// Encode returns the content of a file.
func (f Format[T]) Encode(value T) ([]byte, error) {
	object, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	data := fmt.Appendf(nil, `{"version":%d`, f.Version)
	if len(object) > len("{}") {
		data = append(data, ',')
	}
	return append(data, object[1:]...), nil
}

// Decode is the reverse of Encode. With an error, the value is zero.
func (f Format[T]) Decode(data []byte) (T, error) {
	var (
		head  struct{ Version int }
		value T
		zero  T
	)
	err := json.Unmarshal(data, &head)
	if head.Version > f.Version {
		return zero, ErrNewer
	}
	if err != nil || head.Version != f.Version || json.Unmarshal(data, &value) != nil {
		return zero, ErrDamaged
	}
	return value, nil
}

// Read decodes a file. A missing one gives an error that is [os.ErrNotExist].
func (f Format[T]) Read(path string) (T, error) {
	data, err := bounded.File(path)
	if err != nil {
		var zero T
		return zero, err
	}
	return f.Decode(data)
}

// Save replaces a file in one step, and flushes it.
func (f Format[T]) Save(path string, value T) error {
	data, err := f.Encode(value)
	if err != nil {
		return err
	}
	return xdg.Save(path, data)
}

// SaveUnflushed replaces a file in one step, for a value that a crash may take.
func (f Format[T]) SaveUnflushed(path string, value T) error {
	data, err := f.Encode(value)
	if err != nil {
		return err
	}
	return xdg.SaveCache(path, data)
}
