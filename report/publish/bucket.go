package publish

import (
	"errors"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// bucket is an S3 bucket, which may be in another region than the function.
type bucket struct {
	name   string
	client *s3.Client
	// region is the function's until S3 says otherwise.
	region atomic.Pointer[string]
}

type s3Option = func(*s3.Options)

func newBucket(cfg aws.Config, name string) *bucket {
	// Files uploaded by older tools have no checksum, which is not worth a warning.
	b := &bucket{name: name, client: s3.NewFromConfig(cfg, func(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })}
	b.region.Store(&cfg.Region)
	return b
}

// inRegionOf makes a call, and makes it again if S3 answers that the bucket is elsewhere.
// The SDK follows no such redirect, and asking first would take another permission.
func inRegionOf[T any](b *bucket, call func(region s3Option) (T, error)) (T, error) {
	tried := *b.region.Load()
	out, err := call(func(o *s3.Options) { o.Region = tried })
	if reply, ok := errors.AsType[*awshttp.ResponseError](err); ok && reply.Response.Response != nil {
		if actual := reply.Response.Header.Get("X-Amz-Bucket-Region"); actual != "" && actual != tried {
			b.region.Store(&actual)
			return call(func(o *s3.Options) { o.Region = actual })
		}
	}
	return out, err
}
