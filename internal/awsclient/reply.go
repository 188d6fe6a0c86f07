package awsclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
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
	filters       map[string]func(io.Reader) ([]byte, error)
	hangs, broken int
	decoding      bool
}

// decoders holds a turn for each large reply that is being decoded. With more
// at once than there are cores, each only stays in memory longer.
var decoders = make(chan struct{}, runtime.GOMAXPROCS(0))

const largeReply = 64 << 10

func (w *wholeReply) awaitTurn(ctx context.Context) error {
	select {
	case decoders <- struct{}{}:
		w.decoding = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// endTurn runs after the SDK's decoder.
func (w *wholeReply) endTurn(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
	defer func() {
		if w.decoding {
			w.decoding = false
			<-decoders
		}
	}()
	return next.HandleDeserialize(ctx, in)
}

func (*wholeReply) ID() string { return "WholeReply" }

func (w *wholeReply) HandleDeserialize(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
	attempt, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	out, metadata, err := next.HandleDeserialize(attempt, in)
	if response, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil {
		var size int
		if size, err = buffer(response, w.filters[currentAction(ctx)]); err == nil && size > largeReply {
			err = w.awaitTurn(ctx)
		}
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

func buffer(response *smithyhttp.Response, read func(io.Reader) ([]byte, error)) (int, error) {
	if read == nil || response.StatusCode != http.StatusOK {
		read = io.ReadAll
	}
	body, err := read(response.Body)
	_ = response.Body.Close() // the read has already told whether the reply is whole
	response.Body = io.NopCloser(bytes.NewReader(body))
	if err == nil && len(body) == 0 && response.StatusCode == http.StatusOK {
		return 0, io.ErrUnexpectedEOF
	}
	return len(body), err
}

// noReplyError is an attempt that got no whole reply.
type noReplyError struct {
	reason string
	retry  bool
}

func (e *noReplyError) Error() string { return e.reason }

// RetryableError is what the SDK's retryer asks.
func (e *noReplyError) RetryableError() bool { return e.retry }
