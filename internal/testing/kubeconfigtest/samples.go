package kubeconfigtest

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"kcm/internal/testing/testenv"
)

// A Sample is a file of testdata/kubeconfigs, with what kubectl makes of it.
type Sample struct {
	Name, Path string
	Data       []byte
	Readable   bool
	Current    string
	Contexts   []string
}

func folder() string { return filepath.Join(testenv.Root(), "testdata", "kubeconfigs") }

// Read returns the bytes of one sample.
func Read(t T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder(), name))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return data
}

// Samples returns every file that expected.tsv lists.
func Samples(t T) []Sample {
	t.Helper()
	var samples []Sample
	for _, line := range strings.Split(strings.TrimSpace(string(Read(t, "expected.tsv"))), "\n")[1:] {
		fields := strings.Split(line, "\t")
		s := Sample{Name: fields[0], Path: filepath.Join(folder(), fields[0]), Data: Read(t, fields[0]), Readable: fields[1] == "yes"}
		if s.Readable {
			if err := errors.Join(json.Unmarshal([]byte(fields[2]), &s.Current), json.Unmarshal([]byte(fields[3]), &s.Contexts)); err != nil {
				t.Fatalf("expected.tsv, %s: %v", s.Name, err)
			}
		}
		samples = append(samples, s)
	}
	return samples
}
