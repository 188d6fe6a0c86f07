// Command karpaudit-lambda scans as `karpaudit scan` does and publishes the
// report. docs/deployment.md describes its environment, event and reply.
package main

import (
	"context"
	"os"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/internal/heap"
)

func main() {
	heap.Tune()
	f, err := newFunction(context.Background(), os.Stdout)
	lambda.Start(handler{f, err})
}

// handler fails the invocation rather than the start on a bad setting, so that
// the caller sees why.
type handler struct {
	function *function
	setupErr error
}

func (h handler) Invoke(ctx context.Context, event []byte) ([]byte, error) {
	if h.setupErr != nil {
		return nil, h.setupErr
	}
	result, err := h.function.handle(ctx, event)
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}
