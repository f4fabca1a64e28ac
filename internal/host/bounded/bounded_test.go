package bounded_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"kcm/internal/host/bounded"
	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
)

func TestTheLimitItselfIsReadAndOneByteMoreIsNot(t *testing.T) {
	f, err := os.Open(testenv.New(t).Write(t, "five", "12345"))
	check.Must(t, err)
	defer f.Close()
	for _, r := range []io.ReadSeeker{f, strings.NewReader("12345")} {
		if _, err := bounded.All(r, 4); !errors.Is(err, bounded.TooLarge(4)) {
			t.Errorf("%T over the limit: %v", r, err)
		}
		_, err := r.Seek(0, io.SeekStart)
		check.Must(t, err)
		if data, err := bounded.All(r, 5); err != nil || string(data) != "12345" {
			t.Errorf("%T at the limit: %q, %v", r, data, err)
		}
	}
}

func TestALargeFileIsRefusedByName(t *testing.T) {
	path := testenv.New(t).Write(t, "large", "")
	check.Must(t, os.Truncate(path, bounded.Limit+1))
	if _, err := bounded.File(path); err == nil || err.Error() != path+" is larger than 64 MiB" {
		t.Errorf("got %v", err)
	}
}
