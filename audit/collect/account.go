package collect

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	awsiam "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// accountReader reads one account.
type accountReader struct {
	collector *Collector
	id        string
	cfg       aws.Config
	iam       *awsiam.Client
	regions   parallel.Memo[string, regionReader]
	// asked holds every query that was ever started. Only answer touches it.
	asked map[snapshot.Query]bool

	// These reads also serve others.
	roleList       parallel.Memo[struct{}, []snapshot.ListedRole]
	profileList    parallel.Memo[struct{}, []snapshot.ListedProfile]
	roles          parallel.Memo[string, roleWithARN]
	download       download
	policyVersions policyVersions
}

func (c *Collector) newAccountReader(id string, cfg aws.Config) *accountReader {
	return &accountReader{collector: c, id: id, cfg: cfg, iam: awsiam.NewFromConfig(cfg), asked: map[snapshot.Query]bool{}}
}

// regionReader reads one region of an account.
type regionReader struct {
	account          *accountReader
	partition        string
	cfg              aws.Config
	ec2              *ec2.Client
	eks              *eks.Client
	trail            *trail
	associationLists *parallel.Memo[string, map[snapshot.ServiceAccount]string]
	clusters         *parallel.Memo[string, *ekstypes.Cluster]
	allTemplateData  *parallel.Memo[struct{}, map[string]snapshot.TemplateData]
}

func (a *accountReader) region(name string) regionReader {
	reader, _ := a.regions.Get(name, func() (regionReader, error) {
		cfg := inRegion(a.cfg, name)
		return regionReader{
			account: a, partition: a.collector.caller.Partition, cfg: cfg, ec2: ec2.NewFromConfig(cfg), eks: eks.NewFromConfig(cfg),
			trail: newTrail(cfg), associationLists: new(parallel.Memo[string, map[snapshot.ServiceAccount]string]), clusters: new(parallel.Memo[string, *ekstypes.Cluster]),
			allTemplateData: new(parallel.Memo[struct{}, map[string]snapshot.TemplateData]),
		}, nil
	})
	return reader
}

func (r regionReader) arn(service, account, resource string) string {
	return iam.ARN{Partition: r.partition, Service: service, Region: r.cfg.Region, Account: account, Resource: resource}.String()
}

// answer reads what is wanted until nothing more is, and reports whether it read
// anything. Reads run at once and none waits for another, so a region that hangs
// holds up only what depends on it. Only this goroutine touches the account.
//
// It calls nearlyDone when all that is left is to wait for the organization, whose
// rate limit every account shares.
func (a *accountReader) answer(ctx context.Context, account *snapshot.Account, wanted func() []snapshot.Query, nearlyDone func()) (readAny bool) {
	ctx, endDownload := context.WithCancel(ctx)
	defer endDownload()
	results, running := make(chan func(*snapshot.Account)), 0
	for {
		for _, batch := range a.newBatches(wanted()) {
			running, readAny = running+1, true
			go func() { results <- a.fetch(ctx, batch) }()
		}
		if running == 0 {
			return readAny
		}
		if running == 1 && a.asked[snapshot.Query{Kind: snapshot.OrganizationQuery}] && !account.Organization.Tried() {
			nearlyDone()
		}
		(<-results)(account)
		// Taking all that has come in saves asking what is wanted after each.
		for running--; running > 0; running-- {
			record, ready := receiveIfReady(results)
			if !ready {
				break
			}
			record(account)
		}
	}
}

func receiveIfReady[T any](from chan T) (value T, ready bool) {
	select {
	case value = <-from:
		return value, true
	default:
		return value, false
	}
}

var readByIDs = []snapshot.QueryKind{
	snapshot.ImageQuery, snapshot.SecurityGroupQuery, snapshot.SubnetQuery, snapshot.TemplateDataQuery, snapshot.VolumesQuery,
}

// newBatches returns the queries that were not asked before. Each is a batch of
// its own, except for the IDs that EC2 can describe in one call.
func (a *accountReader) newBatches(queries []snapshot.Query) [][]snapshot.Query {
	var batches [][]snapshot.Query
	byID := map[snapshot.Query][]snapshot.Query{}
	for _, query := range queries {
		if a.asked[query] {
			continue
		}
		a.asked[query] = true
		takesIDs := slices.Contains(readByIDs, query.Kind)
		if call := (snapshot.Query{Kind: query.Kind, Region: query.Region}); takesIDs && query.Name != snapshot.Discoverable {
			byID[call] = append(byID[call], query)
		} else {
			batches = append(batches, []snapshot.Query{query})
		}
	}
	for _, alike := range byID {
		batches = slices.AppendSeq(batches, slices.Chunk(alike, idsPerCall))
	}
	return batches
}

func namesIn(batch []snapshot.Query) []string {
	return lists.Map(batch, func(query snapshot.Query) string { return query.Name })
}
