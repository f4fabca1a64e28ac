package ssm

import "testing"

func TestTheEndpointFollowsThePartition(t *testing.T) {
	for _, c := range []struct {
		region string
		fips   bool
		want   string
	}{
		{"eu-west-1", false, "https://ssm.eu-west-1.amazonaws.com"},
		{"us-east-1", true, "https://ssm-fips.us-east-1.amazonaws.com"},
		{"cn-north-1", false, "https://ssm.cn-north-1.amazonaws.com.cn"},
		{"us-gov-west-1", true, "https://ssm.us-gov-west-1.amazonaws.com"},
	} {
		if got, err := awsEndpoint(t.Context(), c.region, c.fips); got != c.want || err != nil {
			t.Errorf("%+v gave %s, %v", c, got, err)
		}
	}
}
