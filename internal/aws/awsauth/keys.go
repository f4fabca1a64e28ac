package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"kcm/internal/host/bounded"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

func static(label string, keys aws.Credentials) *source {
	return &source{
		name: stamp.Digest("keys", keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken), label: label,
		fetch: func(context.Context) (aws.Credentials, error) { return keys, nil },
	}
}

func exportedKeys() (*source, error) {
	keys := aws.Credentials{
		AccessKeyID:     cmp.Or(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_ACCESS_KEY")),
		SecretAccessKey: cmp.Or(os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SECRET_KEY")),
		SessionToken:    cmp.Or(os.Getenv("AWS_SECURITY_TOKEN"), os.Getenv("AWS_SESSION_TOKEN")),
	}
	if !keys.HasKeys() {
		return nil, hint.With(errors.New("AWS_ACCESS_KEY_ID is set without AWS_SECRET_ACCESS_KEY"), "set both, or neither")
	}
	if value := os.Getenv("AWS_CREDENTIAL_EXPIRATION"); value != "" {
		keys.Expires = parseTimestamp(value) // AWS judges keys whose end cannot be read.
	} else if keys.SessionToken != "" {
		keys.Expires = parseTimestamp(os.Getenv("AWS_SESSION_EXPIRATION")) // aws-vault exports this.
	}
	if keys.CanExpire = !keys.Expires.IsZero(); keys.Expired() {
		return nil, hint.With(fmt.Errorf("the exported AWS keys expired at %s", keys.Expires.Format(time.RFC3339)),
			"export new ones, or unset them and use a profile")
	}
	return static("the exported AWS keys", keys), nil
}

// profileKeys returns the keys that one file holds for a profile.
func profileKeys(profile string, in section) (*source, error) {
	keys := aws.Credentials{
		AccessKeyID: in["aws_access_key_id"], SecretAccessKey: in["aws_secret_access_key"], SessionToken: in["aws_session_token"],
	}
	if in.has("aws_security_token") {
		keys.SessionToken = in["aws_security_token"]
	}
	if !keys.HasKeys() {
		return nil, misconfigured(profile, "it needs aws_access_key_id and aws_secret_access_key in one file, equally indented")
	}
	if err := in.checkWords(profile, "aws_access_key_id", "aws_secret_access_key", "aws_session_token"); err != nil {
		return nil, err
	}
	return static(fmt.Sprintf("the keys of profile %q", profile), keys), nil
}

// legacyKeys lists the files of older tools, which the AWS CLI still reads before it
// asks for the machine's role.
func legacyKeys() []candidate {
	var candidates []candidate
	add := func(path, id, secret string) {
		what := "the keys in " + path
		candidates = append(candidates, candidate{id != "" && secret != "", what, func() (*source, error) {
			src := static(what, aws.Credentials{AccessKeyID: id, SecretAccessKey: secret})
			src.opaque = true // No cache watches these files, or BOTO_CONFIG.
			return src, nil
		}})
	}
	if path := os.Getenv("AWS_CREDENTIAL_FILE"); path != "" {
		content, _ := bounded.File(xdg.ExpandHome(path))
		keys := pairs(string(decode.Text(content)))
		add(path, keys["AWSAccessKeyId"], keys["AWSSecretKey"])
	}
	paths := []string{"/etc/boto.cfg", "~/.boto"}
	if path, ok := os.LookupEnv("BOTO_CONFIG"); ok {
		paths = []string{path}
	}
	for _, path := range paths {
		content, _ := readText(xdg.Expand(path))
		sections, _ := parseINI(content)
		for _, s := range sections {
			if s.heading == "Credentials" {
				add(path, s.keys["aws_access_key_id"], s.keys["aws_secret_access_key"])
			}
		}
	}
	return candidates
}
