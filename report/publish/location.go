package publish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Location is an object or a folder in S3.
type Location struct {
	bucket *bucket
	key    string
}

// ParseLocation takes s3://BUCKET or s3://BUCKET/KEY. A key is not URL-encoded.
func ParseLocation(cfg aws.Config, url string) (*Location, error) {
	rest, ok := strings.CutPrefix(url, "s3://")
	name, key, _ := strings.Cut(rest, "/")
	if !ok || name == "" {
		return nil, fmt.Errorf("%q is not of the form s3://BUCKET/KEY", url)
	}
	return &Location{bucket: newBucket(cfg, name), key: strings.TrimSuffix(key, "/")}, nil
}

// Join returns a location inside the folder l.
func (l *Location) Join(names ...string) *Location {
	return &Location{bucket: l.bucket, key: path.Join(l.key, path.Join(names...))}
}

func (l *Location) String() string { return "s3://" + path.Join(l.bucket.name, l.key) }

// List returns the names, relative to the folder l, of the objects at any depth.
func (l *Location) List(ctx context.Context) ([]string, error) {
	prefix := strings.TrimPrefix(l.key+"/", "/")
	var names []string
	pages := s3.NewListObjectsV2Paginator(l.bucket.client, &s3.ListObjectsV2Input{Bucket: &l.bucket.name, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := inRegionOf(l.bucket, func(region s3Option) (*s3.ListObjectsV2Output, error) { return pages.NextPage(ctx, region) })
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", l, err)
		}
		for _, object := range page.Contents {
			names = append(names, strings.TrimPrefix(aws.ToString(object.Key), prefix))
		}
	}
	return names, nil
}

// Read hands the object's content to decode and returns its ETag. The error
// is fs.ErrNotExist only if S3 says that there is no such object.
func (l *Location) Read(ctx context.Context, decode func(io.Reader) error) (etag string, err error) {
	object, err := inRegionOf(l.bucket, func(region s3Option) (*s3.GetObjectOutput, error) {
		return l.bucket.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &l.bucket.name, Key: &l.key}, region)
	})
	if _, absent := errors.AsType[*types.NoSuchKey](err); absent {
		err = fs.ErrNotExist
	}
	if err == nil {
		defer object.Body.Close()
		err = decode(object.Body)
	}
	if err != nil {
		return "", fmt.Errorf("read %s: %w", l, err)
	}
	return aws.ToString(object.ETag), nil
}

// ReadJSON decodes the object into value.
func (l *Location) ReadJSON(ctx context.Context, value any) error {
	_, err := l.Read(ctx, func(r io.Reader) error { return json.UnmarshalRead(r, value) })
	return err
}

// WriteJSON stores value on one line, which is how Athena wants a record.
func (l *Location) WriteJSON(ctx context.Context, value any) error {
	return l.put(ctx, value, &s3.PutObjectInput{})
}

// replaceJSON is WriteJSON that fails unless the object still has this ETag,
// or, for an empty one, still does not exist.
func (l *Location) replaceJSON(ctx context.Context, value any, etag string) error {
	if etag == "" {
		return l.put(ctx, value, &s3.PutObjectInput{IfNoneMatch: new("*")})
	}
	return l.put(ctx, value, &s3.PutObjectInput{IfMatch: &etag})
}

func (l *Location) put(ctx context.Context, value any, input *s3.PutObjectInput) error {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		input.Bucket, input.Key, input.ContentType = &l.bucket.name, &l.key, new("application/json")
		_, err = inRegionOf(l.bucket, func(region s3Option) (*s3.PutObjectOutput, error) {
			input.Body = bytes.NewReader(append(data, '\n'))
			return l.bucket.client.PutObject(ctx, input, region)
		})
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", l, err)
	}
	return nil
}
