package awsclient

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

var testRetry = RetryPolicy{Timeout: 10 * time.Second, FirstPause: time.Millisecond}

func configure(cfg aws.Config, retry RetryPolicy) aws.Config {
	options := Options{Retry: retry, Permitted: func(string) bool { return true }}
	return options.ForAccount(options.Base(cfg), cfg.Credentials)
}

func same[T comparable](t *testing.T, what string, want, got T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantError(t *testing.T, err error, mentions string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mentions) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line that mentions %q", err, mentions)
	}
}

// EC2's bucket for each of these actions holds 100 calls and gains 20 a second.
func TestHalfOfEachEC2BucketIsLeftToKarpenter(t *testing.T) {
	t.Parallel()
	const burst, perSecond, window = 100 / 2, 20 / 2, 2
	server := awstest.Serve(t, accounttest.New().Snapshot)
	client := ec2.NewFromConfig(configure(server.Config(), testRetry))
	ctx, cancel := context.WithTimeout(t.Context(), window*time.Second)
	defer cancel()
	_, err := parallel.Map(make([]int, 2*burst), func(int) (*ec2.DescribeSubnetsOutput, error) {
		return client.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{})
	})
	if calls := len(server.Calls("ec2:")); calls == 0 || calls > burst+window*perSecond || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%d calls arrived in %d seconds, and the rest gave %v", calls, window, err)
	}
}

func TestHangingCallIsTriedAgainThenGivenUp(t *testing.T) {
	t.Parallel()
	server := awstest.Serve(t, accounttest.New().Snapshot)
	server.Inject(awstest.Fault{Kind: awstest.Hang})
	_, err := Identify(t.Context(), configure(server.Config(), RetryPolicy{Timeout: 200 * time.Millisecond, FirstPause: time.Millisecond}))
	wantError(t, err, "no reply within 200ms")
	same(t, "attempts", maxHangs, len(server.Calls("sts:")))
}
