package testcluster

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func TestVerifierAgreesWithTheRealAWSCLI(t *testing.T) {
	aws, env := testenv.Need(t, "aws"), testenv.New(t)
	printed := env.Must(t, aws, "eks", "get-token", "--region", standin.DefaultRegion, "--cluster-name", "prod", "--output", "json")
	var reply struct{ Status struct{ Token string } }
	if err := json.Unmarshal([]byte(printed.Stdout), &reply); err != nil {
		t.Fatal(err)
	}
	token := reply.Status.Token

	v := verifier{name: "prod", account: standin.DefaultAccount, region: standin.DefaultRegion, key: env.AWS.Key}
	if _, err := v.verify(token, time.Now()); err == nil {
		t.Error("a token for the stand-in's address passed without being allowed")
	}
	v.extraSTS = env.AWS.URL
	if arn, err := v.verify(token, time.Now()); err != nil || arn != standin.DefaultKey.ARN {
		t.Errorf("got %q, %v", arn, err)
	}
	v.name = "staging"
	if _, err := v.verify(token, time.Now()); err == nil || !strings.Contains(err.Error(), "signature") {
		t.Errorf("another cluster said %v, want a refusal of the signature", err)
	}
}
