package eks

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"kcm/internal/aws/awsauth"
	"kcm/internal/testing/testenv"
)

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
