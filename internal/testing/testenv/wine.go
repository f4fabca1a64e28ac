package testenv

import (
	"os"
	"runtime"
	"testing"
)

// SkipUnderWine skips a test that only real Windows can run. why says what Wine lacks,
// and follows the words "Wine has no".
func SkipUnderWine(t testing.TB, why string) {
	t.Helper()
	if runtime.GOOS == "windows" && os.Getenv("WINEPREFIX") != "" {
		t.Skip("Wine has no " + why)
	}
}
