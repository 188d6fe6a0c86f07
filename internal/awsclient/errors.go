package awsclient

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// Split undoes errors.Join.
func Split(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return slices.Concat(lists.Map(joined.Unwrap(), Split)...)
	}
	if err == nil {
		return nil
	}
	return []error{err}
}

// Failure is the error of a read that failed without AWS refusing a call.
func Failure(serviceID, operation, format string, args ...any) error {
	return &smithy.OperationError{ServiceID: serviceID, OperationName: operation, Err: fmt.Errorf(format, args...)}
}

// FailedAction returns the IAM action of the call that failed, or "".
func FailedAction(err error) string {
	if call, ok := errors.AsType[*smithy.OperationError](err); ok {
		return actionOf(call.ServiceID, call.OperationName)
	}
	return ""
}

// HasCode reports whether AWS answered with one of these error codes.
func HasCode(err error, codes ...string) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode())
}

// IsDenied reports whether AWS refused the call to the scanner.
func IsDenied(err error) bool {
	return HasCode(err, "AccessDenied", "AccessDeniedException", "UnauthorizedOperation")
}

// IsDeniedBySCP reports whether an SCP explicitly denied the call.
func IsDeniedBySCP(err error) bool {
	return IsDenied(err) && strings.Contains(err.Error(), "explicit deny in a service control policy")
}

// IsGrantable reports whether one more Allow for the scanner would cure err.
func IsGrantable(err error) bool {
	mentions := func(cause string) bool { return strings.Contains(err.Error(), cause) }
	return IsDenied(err) && !slices.ContainsFunc([]string{"explicit deny", "service control policy", "no resource-based policy allows"}, mentions)
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// redactPattern matches what AWS puts in messages that is secret, or differs each time.
// A signature error quotes the request, token included, after its first line.
var redactPattern = regexp.MustCompile(`(?s)\s*Encoded authorization failure message.*|[\r\n].*` +
	`|\b(AKIA|ASIA)[A-Z0-9]{12,}|[\w+/=-]{150,}|(?i:[,(]? ?request ?id:? [\w-]+\)?)`)

// Describe puts a failure in one line that is safe to publish.
func Describe(err error) string {
	text := rootCause(err).Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		text = api.ErrorCode() + ": " + api.ErrorMessage()
	} else if _, ok := errors.AsType[*smithy.DeserializationError](err); ok {
		text = "the reply could not be decoded"
		if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
			text += fmt.Sprintf(" (HTTP %d)", reply.HTTPStatusCode())
		}
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "no reply before the scan's time ran out"
	case errors.Is(err, context.Canceled):
		return "the scan was interrupted"
	case fromCredentialProcess(err):
		return "the profile's credential_process failed"
	}
	return strings.TrimSpace(redactPattern.ReplaceAllString(text, ""))
}
