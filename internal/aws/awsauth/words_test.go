package awsauth

import (
	"slices"
	"testing"
)

// The rules of other systems are judged by the AWS CLI itself, in the end-to-end tests.
func TestWindowsCommandLines(t *testing.T) {
	for line, want := range map[string][]string{
		`C:\bin\get.exe  --as me`:          {`C:\bin\get.exe`, "--as", "me"},
		`"C:\Program Files\get.exe" 'a b'`: {`C:\Program Files\get.exe`, "'a", "b'"},
		`a\"b "" "c\\" d\\\"e`:             {`a"b`, "", `c\`, `d\"e`},
		`"open`:                            nil,
	} {
		if got, err := splitWindowsWords(line); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s gave %q and %v", line, got, err)
		}
	}
}
