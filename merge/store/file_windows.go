package store

import (
	"io/fs"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"kcm/internal/host/disk"
)

// keepOwner has nothing to do where a new file takes its rights from its folder.
func keepOwner(*os.File, fs.FileInfo) error { return nil }

func belongsToAnother(fs.FileInfo) bool { return false }

func openToOthers(fs.FileInfo) bool { return false }

func lockOpenFile(*os.File) {}

// changeTime returns when a file last changed, or the present if it is missing.
// It is not the modification time, which a copy or a move brings with it.
func changeTime(path string) time.Time {
	f, err := disk.Open(path)
	if err != nil {
		return time.Now()
	}
	defer f.Close()
	var basic struct { // FILE_BASIC_INFO
		_                         [0]int64
		created, _, _, changed, _ windows.Filetime
	}
	err = windows.GetFileInformationByHandleEx(windows.Handle(f.Fd()), windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	if err != nil {
		return time.Now()
	}
	return time.Unix(0, max(basic.created.Nanoseconds(), basic.changed.Nanoseconds()))
}
