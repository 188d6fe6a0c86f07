package awsclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// wholeReply reads a reply to its end before the SDK decodes it, so that one
// that hangs or is cut short is retried. The SDK would fail on it, or take an
// empty body for an empty list.
type wholeReply struct {
	timeout       time.Duration
	hangs, broken int
	// decode, if set, reads a successful reply in the SDK's place.
	decode func(io.Reader) error
}

const wholeReplyID = "WholeReply"

// DecodeWith is an API option for one call. It hands a successful reply to decode as
// it streams in, and leaves the SDK's output empty. If decode fails, the call is retried.
func DecodeWith(decode func(io.Reader) error) func(*middleware.Stack) error {
	return func(stack *middleware.Stack) error {
		step, _ := stack.Deserialize.Get(wholeReplyID)
		reply, ok := step.(*wholeReply)
		if !ok {
			return errors.New("the client was not configured by package awsclient")
		}
		reply.decode = decode
		return nil
	}
}

func (*wholeReply) ID() string { return wholeReplyID }

func (w *wholeReply) HandleDeserialize(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
	attempt, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	out, metadata, err := next.HandleDeserialize(attempt, in)
	if response, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil {
		err = w.consume(response)
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = &aws.RequestCanceledError{Err: ctx.Err()}
	case attempt.Err() != nil:
		w.hangs++
		err = &noReplyError{fmt.Sprintf("no reply within %s", w.timeout), w.hangs < maxHangs}
	default:
		w.broken++
		err = &noReplyError{"the connection failed: " + rootCause(err).Error(), w.broken < maxBroken}
	}
	return out, metadata, err
}

// consume reads a reply, and leaves in its place what the SDK is to decode.
func (w *wholeReply) consume(response *smithyhttp.Response) error {
	defer response.Body.Close()
	reply, succeeded := response.Body, response.StatusCode == http.StatusOK
	if w.decode != nil && succeeded {
		response.Body = http.NoBody
		return w.decode(reply)
	}
	body, err := io.ReadAll(reply)
	response.Body = io.NopCloser(bytes.NewReader(body))
	if err == nil && len(body) == 0 && succeeded {
		return io.ErrUnexpectedEOF
	}
	return err
}

// noReplyError is an attempt that got no whole reply.
type noReplyError struct {
	reason string
	retry  bool
}

func (e *noReplyError) Error() string { return e.reason }

// RetryableError is what the SDK's retryer asks.
func (e *noReplyError) RetryableError() bool { return e.retry }
