package collect

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

const (
	// trailWindow is short so that a version since replaced does not show.
	trailWindow = 24 * time.Hour
	// maxRecentPages is how many pages each search may read to get through the last
	// retryPeriod. CloudTrail serves two a second.
	maxRecentPages = 40
	// maxOlderPages is how many pages all of a region's searches may read beyond that period.
	maxOlderPages = 30
	// trailAttempts is lower than other calls', since each retry waits for that rate.
	trailAttempts = 5
)

// trail searches one region's CloudTrail event history. Searches with the same
// filter share their pages, so a further cluster costs few calls.
type trail struct {
	client     *cloudtrail.Client
	region     string
	searches   parallel.Memo[trailFilter, *trailSearch]
	olderPages atomic.Int32
}

func newTrail(cfg aws.Config) *trail {
	client := cloudtrail.NewFromConfig(cfg, func(o *cloudtrail.Options) { o.RetryMaxAttempts = trailAttempts })
	return &trail{client: client, region: cfg.Region}
}

// trailFilter is the one attribute that LookupEvents can select by. The zero value selects all.
type trailFilter struct {
	key   types.LookupAttributeKey
	value string
}

// trailEvent is an event with the name of the caller's role session.
type trailEvent struct {
	snapshot.Event
	session string
}

// trailResult is what a search has read so far.
type trailResult struct {
	// events are the newest first.
	events []trailEvent
	// more says that older pages remain.
	more bool
	// oldest is the time of the last record read, whoever made the call.
	oldest time.Time
	err    error
}

// stopsInRetryPeriod reports whether the unread pages may hold a refusal that Karpenter
// has not had to repeat yet.
func (r trailResult) stopsInRetryPeriod() bool {
	return r.more && (r.oldest.IsZero() || time.Since(r.oldest) < retryPeriod)
}

type trailSearch struct {
	mu        sync.Mutex
	pages     *cloudtrail.LookupEventsPaginator
	pagesRead int
	trailResult
}

// search reads a filter's first page, and further ones until the events answer the
// caller's question or no more pages are allowed.
func (t *trail) search(ctx context.Context, filter trailFilter, answered func([]trailEvent) bool) trailResult {
	s, _ := t.searches.Get(filter, func() (*trailSearch, error) {
		input := &cloudtrail.LookupEventsInput{StartTime: aws.Time(time.Now().Add(-trailWindow)), MaxResults: aws.Int32(50)}
		if filter.key != "" {
			input.LookupAttributes = []types.LookupAttribute{{AttributeKey: filter.key, AttributeValue: &filter.value}}
		}
		s := &trailSearch{pages: cloudtrail.NewLookupEventsPaginator(t.client, input)}
		s.readPage(ctx, t.region)
		return s, nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.more && !answered(s.events) && t.allowsPage(s) {
		s.readPage(ctx, t.region)
	}
	return s.trailResult
}

func (t *trail) allowsPage(s *trailSearch) bool {
	if s.stopsInRetryPeriod() {
		return s.pagesRead < maxRecentPages
	}
	return t.olderPages.Add(1) <= maxOlderPages
}

func (s *trailSearch) readPage(ctx context.Context, region string) {
	s.pagesRead++
	page, err := s.pages.NextPage(ctx)
	if s.more, s.err = err == nil && s.pages.HasMorePages(), err; err != nil {
		return
	}
	for _, listed := range page.Events {
		var record trailRecord
		if json.Unmarshal([]byte(aws.ToString(listed.CloudTrailEvent)), &record) != nil {
			continue
		}
		if s.oldest = record.Time; record.Region != region {
			continue
		}
		for _, event := range record.events() {
			s.events = append(s.events, trailEvent{event, record.session()})
		}
	}
}
