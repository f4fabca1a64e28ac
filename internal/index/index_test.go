package index

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"pgregory.net/rapid"

	"kcm/internal/kubeconfig"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/merge"
)

func TestMain(m *testing.M) { kubeconfigtest.Main(m) }

func must(t kubeconfigtest.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// file's folder goes with the scratch environment.
func file(t kubeconfigtest.T, data []byte) string {
	dir, err := os.MkdirTemp("", "")
	path := filepath.Join(dir, "config")
	must(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	return path
}

func contexts(t kubeconfigtest.T, paths ...string) []merge.Context {
	t.Helper()
	v, err := Load(paths)
	must(t, err)
	all, err := v.Contexts()
	must(t, err)
	return all
}

func single(name string) []byte {
	return []byte(kubeconfigtest.Single(name, "https://"+name+".invalid", "fake-"+name))
}

func TestAnEditOfTheSameSizeAndTimeIsSeen(t *testing.T) {
	// The edit lies beyond the first buffer of the hash.
	padding := bytes.Repeat([]byte("# padding\n"), 10_000)
	path, when := file(t, nil), time.Now().Add(-time.Hour)
	for _, name := range []string{"a", "b", "a"} {
		must(t, errors.Join(os.WriteFile(path, slices.Concat(padding, single(name)), 0o600), os.Chtimes(path, when, when)))
		if all := contexts(t, path); len(all) != 1 || all[0].Name != name || !all[0].Current {
			t.Fatalf("got %+v, want %s", all, name)
		}
	}
}

func TestAnUnchangedFileIsNotParsedAgain(t *testing.T) {
	path := file(t, single("a"))
	want := contexts(t, path)
	before, err := os.Stat(cachePath(path))
	must(t, err)
	got := contexts(t, path)
	if after, err := os.Stat(cachePath(path)); err != nil || !os.SameFile(before, after) || !reflect.DeepEqual(got, want) {
		t.Errorf("the cache was made anew, or reads %+v, %v", got, err)
	}
}

func TestADamagedCacheChangesNoAnswer(t *testing.T) {
	path := file(t, kubeconfigtest.Read(t, "canonical.yaml"))
	want := contexts(t, path)
	good, err := os.ReadFile(cachePath(path))
	must(t, err)
	for at := 0; at < len(good); at += 13 {
		flipped := slices.Clone(good)
		flipped[at] ^= 0x81
		for _, damaged := range [][]byte{flipped, good[:at]} {
			must(t, os.WriteFile(cachePath(path), damaged, 0o600))
			if got := contexts(t, path); !reflect.DeepEqual(got, want) {
				t.Fatalf("damage at %d gave %+v", at, got)
			}
		}
	}
	t.Setenv("XDG_CACHE_HOME", path)
	if got := contexts(t, path); !reflect.DeepEqual(got, want) {
		t.Errorf("without a cache: got %+v", got)
	}
}

func TestAnIndexThatWasOvertakenIsRebuiltWhole(t *testing.T) {
	path := file(t, single("a"))
	contexts(t, path)
	v, err := Load([]string{path})
	must(t, errors.Join(err, os.WriteFile(path, single("other"), 0o600)))
	contexts(t, path)
	if names, err := v.Names(); err != nil || !slices.Equal(names, []string{v.Current()}) {
		t.Errorf("got %q with %q current, %v", names, v.Current(), err)
	}
}

func TestTheCacheHoldsFactsAndNoSecret(t *testing.T) {
	end := time.Now().Add(time.Hour).Truncate(time.Second)
	cert, key := kubeconfigtest.Certificate(t, "me", time.Now(), end)
	config := kubeconfigtest.Load(t, single("a"))
	config.Clusters["a"] = &api.Cluster{Server: "https://me:fake-1@a.invalid", ProxyURL: "http://me:fake-2@proxy.invalid", CertificateAuthorityData: cert}
	config.AuthInfos["a"] = &api.AuthInfo{ClientCertificateData: cert, ClientKeyData: key}
	config.AuthInfos["pasted"] = &api.AuthInfo{Exec: &api.ExecConfig{Command: "helper --token fake-3"}}
	kubeconfig.Mark{ID: "id", Provider: "eks", Tags: kubeconfig.Pairs{"team": "web"}}.Write(&config.Contexts["a"].Extensions)
	path := file(t, []byte(kubeconfigtest.Write(t, config)))
	contexts(t, path)

	if c := contexts(t, path)[0]; c.Server != "https://a.invalid" || c.Auth != "certificate" || !c.CertExpiry.Equal(end) || !c.CAExpiry.Equal(end) || c.Provider != "eks" || c.Tags["team"] != "web" {
		t.Errorf("got %+v", c)
	}
	cache, err := os.ReadFile(cachePath(path))
	must(t, err)
	for _, secret := range []string{kubeconfigtest.Secret, strings.Split(string(key), "\n")[1], base64.StdEncoding.EncodeToString(key)} {
		if bytes.Contains(cache, []byte(secret)) {
			t.Errorf("the cache holds %s", secret)
		}
	}
}

func TestAViewMergesFilesAsClientcmdDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var paths []string
		for _, data := range rapid.SliceOfN(kubeconfigtest.File(), 1, 3).Draw(t, "files") {
			path := file(t, data)
			paths = append(paths, path+".missing", path)
		}
		want, err := (&clientcmd.ClientConfigLoadingRules{Precedence: paths}).Load()
		must(t, err)
		cold := contexts(t, paths...)
		v, err := Load(paths)
		if err != nil || len(cold) != len(want.Contexts) || v.Current() != want.CurrentContext {
			t.Fatalf("got %+v with %q current, %v", cold, v.Current(), err)
		}
		for _, got := range cold {
			c := want.Contexts[got.Name]
			if got.File != c.LocationOfOrigin || got.Namespace != c.Namespace || got.Server != want.Clusters[c.Cluster].Server || got.Auth != kubeconfig.Auth(want.AuthInfos[c.AuthInfo]) {
				t.Fatalf("got %+v, want %+v", got, c)
			}
			if warm, err := v.Need(got.Name); err != nil || !reflect.DeepEqual(warm.Context, got) {
				t.Fatalf("the cache has %+v, %v, want %+v", warm, err, got)
			}
			if cache, err := os.ReadFile(cachePath(got.File)); err != nil || bytes.Contains(cache, []byte(kubeconfigtest.Secret)) {
				t.Fatalf("the cache holds a secret, or %v", err)
			}
		}
	})
}
