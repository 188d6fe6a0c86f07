package collect

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/snapshot"
)

const (
	trailBudget = 3 * time.Second
	// trailWindow is short so that a version since replaced does not show.
	trailWindow = 24 * time.Hour
)

// trailCalls are looked up by name where EC2's newest events do not reach back.
var trailCalls = []string{"DescribeInstances", "TerminateInstances", "CreateFleet", "CreateLaunchTemplate"}

// events returns some of the region's recent EC2 events, newest first: as many as
// a few calls yield in a few seconds.
func (r regionReader) events(ctx context.Context) ([]snapshot.Event, error) {
	ctx, cancel := context.WithTimeout(ctx, trailBudget)
	defer cancel()
	client := cloudtrail.NewFromConfig(r.cfg, func(o *cloudtrail.Options) { o.RetryMaxAttempts = 2 })
	records, more, err := lookUp(ctx, client, types.LookupAttributeKeyEventSource, "ec2.amazonaws.com")
	for i := 0; more && err == nil && i < len(trailCalls); i++ {
		var named []trailRecord
		named, _, err = lookUp(ctx, client, types.LookupAttributeKeyEventName, trailCalls[i])
		records = append(records, named...)
	}
	slices.SortStableFunc(records, func(a, b trailRecord) int { return b.Time.Compare(a.Time) })

	var events []snapshot.Event
	seen := map[snapshot.Event]bool{}
	for _, record := range records {
		for _, event := range record.events() {
			timeless := event
			timeless.At = time.Time{}
			if record.Region == r.cfg.Region && !seen[timeless] {
				seen[timeless], events = true, append(events, event)
			}
		}
	}
	return events, err
}

// lookUp returns the first page that holds any events.
func lookUp(ctx context.Context, client *cloudtrail.Client, key types.LookupAttributeKey, value string) (events []trailRecord, more bool, err error) {
	pages := cloudtrail.NewLookupEventsPaginator(client, &cloudtrail.LookupEventsInput{
		LookupAttributes: []types.LookupAttribute{{AttributeKey: key, AttributeValue: &value}},
		StartTime:        aws.Time(time.Now().Add(-trailWindow)),
		MaxResults:       aws.Int32(50),
	})
	for len(events) == 0 && pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, false, err
		}
		for _, record := range page.Events {
			var event trailRecord
			if json.Unmarshal([]byte(aws.ToString(record.CloudTrailEvent)), &event) == nil {
				events = append(events, event)
			}
		}
	}
	return events, pages.HasMorePages(), nil
}
