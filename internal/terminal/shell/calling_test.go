package shell

import "testing"

func TestVariablesOnWindowsSuitTheCallingShell(t *testing.T) {
	path, awkward := `C:\a & b\pin`, `x" & calc & "`
	for _, c := range []struct {
		caller, shellVariable string
		value                 *string
		want                  string
	}{
		{"pwsh", "/usr/bin/bash", &path, `$env:A = 'C:\a & b\pin'`},
		{"powershell", "", &path, `$env:A = 'C:\a & b\pin'`},
		{"", "", &path, `$env:A = 'C:\a & b\pin'`},
		{"bash", "", &path, `export A='C:\a & b\pin'`},
		{"make", "/usr/bin/bash", &path, `export A='C:\a & b\pin'`},
		{"cmd", "", &path, `set "A=C:\a & b\pin"`},
		{"cmd", "", &awkward, `set "A="`},
		{"cmd", "", new("%B%"), `set "A=%%B%%"`},
		{"cmd", "", nil, `set "A="`},
	} {
		s, err := ForVariables(dialectOnWindows(c.caller, c.shellVariable))
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Assign("A", c.value); got != c.want {
			t.Errorf("called by %q: got %s, want %s", c.caller, got, c.want)
		}
	}
}
