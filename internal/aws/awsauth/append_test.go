package awsauth_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"kcm/internal/aws/awsauth"
	"kcm/internal/testing/testenv"
)

func TestAppendSectionKeepsEveryByte(t *testing.T) {
	testenv.SkipUnderWine(t, "symbolic links")
	for before, added := range map[string]string{
		"":                                 "[profile 'a b']\nregion = eu-west-1\n",
		"# mine\n[default]\nx=1":           "\n\n[profile 'a b']\nregion = eu-west-1\n",
		"[profile a]\nx=1\n\n":             "[profile 'a b']\nregion = eu-west-1\n",
		"[sso-session 'a b']\r\nx = 1\r\n": "\r\n[profile 'a b']\r\nregion = eu-west-1\r\n",
	} {
		env := setUp(t, before)
		link := filepath.Join(env.Home, "link")
		must(t, os.Symlink(".aws/config", link))
		must(t, awsauth.AppendSection(link, "profile", "a b", awsauth.Setting{Key: "region", Value: "eu-west-1"}, awsauth.Setting{Key: "unset"}))
		if err := awsauth.AppendSection(link, "profile", "a b"); !errors.Is(err, awsauth.ErrSectionExists) {
			t.Errorf("a second time: %v", err)
		}
		if got := env.Read(t, ".aws/config"); got != before+added {
			t.Errorf("%q became %q", before, got)
		}
	}
}

func TestAppendSectionKeepsTextAsText(t *testing.T) {
	env := setUp(t, "[default]\n")
	file := filepath.Join(env.Home, ".aws/config")
	explains(t, awsauth.AppendSection(file, "profile", "a]\n[b"), "cannot be the name")
	explains(t, awsauth.AppendSection(file, "profile", "default"), "exists already")
	if err := awsauth.AppendSection(file, "profile", "a", awsauth.Setting{Key: "k", Value: "v\ncredential_process = x"}); err == nil {
		t.Error("a value with a line break was taken")
	}
	if got := env.Read(t, file); got != "[default]\n" {
		t.Errorf("the file became %q", got)
	}
}
