package ekstoken

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"kcm/internal/aws/awsauth"
)

// Credentials returns the keys that sign r's tokens. They share its role session.
func (r Request) Credentials(ctx context.Context) (aws.Credentials, error) {
	loader := &awsauth.Loader{Region: r.Region, MFA: r.MFA, Remember: true}
	defer loader.Close()
	id, err := r.Identity(ctx, loader)
	if err != nil {
		return aws.Credentials{}, err
	}
	return id.Credentials(ctx)
}
