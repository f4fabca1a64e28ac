package kubeconfig

import "testing"

func TestProgramNames(t *testing.T) {
	for command, want := range map[string]string{
		"kcm": "kcm", "/usr/bin/aws": "aws", `C:\Program Files\Amazon\AWS.EXE`: "aws", "./az.cmd": "az", "login.sh": "login.sh", "": "",
	} {
		if got := Program(command); got != want {
			t.Errorf("Program(%q) is %q", command, got)
		}
	}
	for command, want := range map[string]string{
		"/Users/A B/bin/aws": "/Users/A B/bin/aws", "/bin/helper --token a/b": "/bin/helper", "helper login a/b": "helper",
		"/bin/helper login abc": "/bin/helper", "TOKEN=a/b helper": "TOKEN=REDACTED",
	} {
		if got := ProgramPath(command); got != want {
			t.Errorf("ProgramPath(%q) is %q", command, got)
		}
	}
}
