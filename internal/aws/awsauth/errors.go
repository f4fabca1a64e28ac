package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

// ErrNotAWS is for an answer that lacks what the API promises.
var ErrNotAWS = hint.With(errors.New("the answer is not what the AWS API documents"), "check any proxy, and AWS_ENDPOINT_URL")

// Code returns the AWS error code in err, or "".
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Denied reports whether a policy refused the call.
func Denied(err error) bool {
	code := Code(err)
	return strings.HasPrefix(code, "AccessDenied") || code == "ForbiddenException"
}

// Unrecognised reports the answer that AWS gives both to bad keys and to good
// ones in a region that is not enabled.
func Unrecognised(err error) bool {
	code := Code(err)
	return code == "UnrecognizedClientException" || code == "InvalidClientTokenId"
}

func status(err error) int {
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && answer.Response != nil && answer.Response.Response != nil {
		return answer.HTTPStatusCode()
	}
	return 0
}

func throttled(err error) bool {
	_, ok := retry.DefaultThrottleErrorCodes[Code(err)]
	return ok || status(err) == http.StatusTooManyRequests
}

// A reworded error keeps its cause for [Code] and [errors.Is].
type reworded struct {
	message string
	cause   error
}

func (e reworded) Error() string { return e.message }
func (e reworded) Unwrap() error { return e.cause }

// Explain turns an error of the SDK into one line with a remedy.
func Explain(err error) error {
	if own, ok := errors.AsType[sourceError](err); ok {
		return own
	}
	if err == nil || hint.Of(err) != "" {
		return err
	}
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		message := fmt.Sprintf("%s (%s)", cmp.Or(clean(api.ErrorMessage()), "AWS refused the call"), clean(api.ErrorCode()))
		if api.ErrorCode() == "UnknownError" {
			message = fmt.Sprintf("the answer was HTTP %d", status(err))
		}
		return hint.With(reworded{message, err}, "%s", remedy(err))
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		host := "AWS"
		if u, err := url.Parse(failed.URL); err == nil {
			host = u.Host
		}
		return hint.With(reworded{fmt.Sprintf("cannot reach %s: %s", host, clean(failed.Err.Error())), err},
			"check the network, and HTTPS_PROXY if you need a proxy")
	}
	if status(err) != 0 {
		return hint.With(reworded{fmt.Sprintf("%s (HTTP %d)", ErrNotAWS, status(err)), err}, "%s", hint.Of(ErrNotAWS))
	}
	return reworded{clean(err.Error()), err}
}

func remedy(err error) string {
	switch code := Code(err); {
	case throttled(err):
		return "AWS is limiting the rate of calls; try again later"
	case status(err) >= http.StatusInternalServerError:
		return "the service is failing; try again later"
	case strings.HasPrefix(code, "ExpiredToken"):
		return "the credentials have expired; get new ones"
	case Unrecognised(err):
		return "check the keys; for China or GovCloud, also name a region there with --region"
	case code == "SignatureDoesNotMatch", code == "InvalidSignatureException", code == "RequestExpired":
		return "check the secret key, and this machine's clock"
	case Denied(err):
		return "ask the account's administrator for that permission"
	}
	return "check the AWS configuration, any proxy, and AWS_ENDPOINT_URL"
}

// clean keeps the first line: after it, AWS may quote the request with its session token.
func clean(message string) string {
	message, _, _ = strings.Cut(strings.TrimSpace(message), "\n")
	return strings.TrimRight(secret.Message(message), ". ")
}
