package eks

import (
	"errors"
	"io"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"kcm/internal/aws/awsauth"
	"kcm/internal/testing/testenv"
)

func TestOneCallFindsOutForAll(t *testing.T) {
	testenv.New(t).Apply(t)
	watch := newRegionWatch()
	var calls atomic.Int32
	var accounts sync.WaitGroup
	for range 50 {
		accounts.Go(func() {
			err := watch.call(t.Context(), "me-south-1", func() error {
				calls.Add(1)
				return &url.Error{Err: io.EOF}
			})
			if !errors.Is(err, errSilent) {
				t.Errorf("got %v", err)
			}
		})
	}
	accounts.Wait()
	if calls.Load() != 1 {
		t.Errorf("%d calls", calls.Load())
	}
}

// The SDK refuses FIPS together with a stand-in's endpoint, so this stops short of a call.
func TestFIPSSearchesOnlyRegionsThatHaveIt(t *testing.T) {
	testenv.New(t).Apply(t)
	t.Setenv("AWS_USE_FIPS_ENDPOINT", "true")
	for home, want := range map[string][]string{
		"us-east-1":     {"us-east-1", "us-east-2", "us-west-1", "us-west-2"},
		"us-gov-west-1": {"us-gov-east-1", "us-gov-west-1"},
	} {
		t.Setenv("AWS_REGION", home)
		id, err := new(awsauth.Loader).Profile(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		r := &run{Provider: &Provider{}, watch: newRegionWatch()}
		regions, err := r.regions(t.Context(), target{id: id, client: eks.NewFromConfig(id.Config)})
		if err != nil || !slices.EqualFunc(regions, want, func(r region, name string) bool { return r.name == name }) {
			t.Errorf("from %s: %v, %v", home, regions, err)
		}
	}
}
