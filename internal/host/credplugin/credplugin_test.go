package credplugin

import (
	"strings"
	"testing"
	"time"
)

func TestTheReplyHasTheVersionThatWasAskedFor(t *testing.T) {
	expires := time.Date(2030, 1, 2, 4, 4, 5, 600, time.FixedZone("", 3600))
	for request, want := range map[string]string{"": V1beta1, `{"apiVersion":"` + V1 + `"}`: V1} {
		t.Setenv(RequestVariable, request)
		version, err := Version()
		if err != nil {
			t.Fatal(err)
		}
		var reply strings.Builder
		if err := (Credential{Token: "t", Expires: expires}).Write(&reply, version); err != nil {
			t.Fatal(err)
		}
		const status = `"spec":{},"status":{"expirationTimestamp":"2030-01-02T03:04:05Z","token":"t"}}`
		if want := `{"kind":"ExecCredential","apiVersion":"` + want + `",` + status + "\n"; reply.String() != want {
			t.Errorf("got %swant %s", &reply, want)
		}
	}
	for _, request := range []string{"yes", `{"apiVersion":"` + V1 + `alpha1"}`} {
		t.Setenv(RequestVariable, request)
		if version, err := Version(); err == nil {
			t.Errorf("%s is answered in %s", request, version)
		}
	}
}

func TestParseTakesOnlyAWholeCredential(t *testing.T) {
	for status, want := range map[string]bool{
		`{"token":"t"}`: true, `{"clientCertificateData":"c","clientKeyData":"k"}`: true,
		`{}`: false, `{"clientCertificateData":"c"}`: false, `{"token":"t","clientKeyData":"k"}`: false, `"t"`: false,
	} {
		if _, _, ok := Parse([]byte(`{"status":` + status + `}`)); ok != want {
			t.Errorf("%s: got %v", status, ok)
		}
	}
}

func TestNotAfterNeverLengthensALife(t *testing.T) {
	never, soon, late := time.Time{}, time.Unix(100, 0), time.Unix(200, 0)
	for _, tt := range [][3]time.Time{{never, soon, soon}, {soon, never, soon}, {soon, late, soon}, {late, soon, soon}} {
		if got := (Credential{Expires: tt[0]}).NotAfter(tt[1]).Expires; !got.Equal(tt[2]) {
			t.Errorf("%v, not after %v: got %v", tt[0], tt[1], got)
		}
	}
}
