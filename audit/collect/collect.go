// Package collect is the only reader of AWS. It answers the queries that it is
// given, and records in a snapshot what it read and what it could not. It
// concludes nothing.
package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awsiam "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// DefaultRole is the role that is assumed in other accounts.
const DefaultRole = "karpaudit-reader"

// An account holds one of the slots for at most slotTime, so that a region that
// hangs in every account cannot keep the last of them from being read.
const (
	accountSlots = 12
	slotTime     = 2 * time.Second
)

// Options say what to read. The zero value reads the caller's whole account.
type Options struct {
	Regions []string
	// Clusters and ControllerRoles are only recorded, in the snapshot's scope.
	Clusters        []string
	ControllerRoles map[string]string
	SkipSCPs        bool
	// KubeContexts are read in place of the EKS clusters where the scanner has an access entry.
	KubeContexts   []string
	SkipKubernetes bool
	// Org scans every active account of the caller's organization.
	Org      bool
	Accounts []string
	// AssumeRole is the name, with any path, of the role to assume in accounts
	// other than the caller's. It defaults to DefaultRole.
	AssumeRole, ExternalID string
	// Members, if set, are the accounts to scan, and Organizations is not read.
	Members []snapshot.Member
	// Progress is told what is being read, by one goroutine at a time.
	Progress func(string)
	// Log is told of each call, at the debug level.
	Log *slog.Logger
}

// Collector reads AWS with one set of credentials. It is safe for concurrent use.
type Collector struct {
	opts   Options
	client awsclient.Options
	caller arn.ARN
	// base has no account's credentials, and own has the caller's.
	base, own    aws.Config
	organization *organization
	readers      parallel.Memo[string, *accountReader]
	// earlyRegions and earlyRoles are nil unless they were asked for at the start.
	earlyRegions func() regionListing
	earlyRoles   func() ([]snapshot.ListedRole, error)
	// callersRole holds the ARN, with its path, of the role that the credentials are for.
	callersRole parallel.Memo[string, string]
	// awsPolicies holds AWS's managed policies by ARN: all accounts have the same.
	awsPolicies sync.Map
	// mu guards what the accounts of a snapshot share, and calls of Progress.
	mu sync.Mutex
}

// Planner returns the observations that an account still lacks. It is asked again
// whenever some have come in, and must not change the account.
type Planner func(*snapshot.Snapshot, *snapshot.Account) []snapshot.Query

// New checks the options and the credentials. Its errors are one line that says
// what to do.
func New(ctx context.Context, cfg aws.Config, opts Options) (*Collector, error) {
	return newCollector(ctx, cfg, opts, awsclient.DefaultRetryPolicy)
}

func newCollector(ctx context.Context, cfg aws.Config, opts Options, retry awsclient.RetryPolicy) (*Collector, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	opts.Regions, opts.Clusters, opts.Accounts = lists.Names(opts.Regions), lists.Names(opts.Clusters), lists.Names(opts.Accounts)
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	cfg.Region = homeRegion(cfg.Region, opts.Regions)
	client := awsclient.Options{Retry: retry, Permitted: permitted}
	c := &Collector{opts: opts, client: client, base: client.Base(cfg)}
	c.own = awsclient.WithLog(client.ForAccount(c.base, cfg.Credentials), opts.Log)
	c.organization = c.newOrganization(c.own)
	c.listEarly(ctx)
	var err error
	if c.caller, err = awsclient.Identify(ctx, c.own); err != nil {
		return nil, err
	}
	return c, nil
}

// listEarly saves a round trip in a scan of the caller's own account: its regions and
// roles can be listed before STS has said which account that is.
func (c *Collector) listEarly(ctx context.Context) {
	if o := c.opts; o.Org || len(o.Accounts)+len(o.Members) > 0 {
		return
	}
	c.earlyRoles = sync.OnceValues(func() ([]snapshot.ListedRole, error) { return listRoles(ctx, awsiam.NewFromConfig(c.own)) })
	go c.earlyRoles() //nolint:errcheck // whoever needs the roles gets the same result
	if len(c.opts.Regions) == 0 {
		c.earlyRegions = sync.OnceValue(func() regionListing { return listRegions(ctx, c.own) })
		go c.earlyRegions()
	}
}

var accountPattern = regexp.MustCompile(`^\d{12}$`)

func (o Options) validate() error {
	for _, region := range o.Regions {
		if !regionName.MatchString(region) {
			return notARegion(region)
		}
	}
	for _, id := range o.Accounts {
		if !accountPattern.MatchString(id) {
			return fmt.Errorf("--account %q is not an account ID, which has 12 digits", id)
		}
	}
	if arn.IsARN(o.AssumeRole) {
		return fmt.Errorf("--assume-role takes the name that the role has in every account, such as %s, not an ARN", DefaultRole)
	}
	return nil
}

// reader returns the reader of an account, or why the account cannot be entered.
func (c *Collector) reader(ctx context.Context, id string) (*accountReader, error) {
	reader, _ := c.readers.Get(id, func() (*accountReader, error) { return c.newAccountReader(id, c.configFor(id)), nil })
	if id == c.caller.AccountID {
		return reader, nil
	}
	_, err := reader.cfg.Credentials.Retrieve(ctx)
	if err != nil && awsclient.FailedAction(err) == "" {
		err = awsclient.Failure(sts.ServiceID, "AssumeRole", "%w", err)
	}
	return reader, err
}

func (c *Collector) configFor(account string) aws.Config {
	if account == c.caller.AccountID {
		return c.own
	}
	cfg := c.client.ForAccount(c.base, aws.NewCredentialsCache(c.readerCredentials(account)))
	return awsclient.WithLog(cfg, c.opts.Log.With("account", account))
}

// Collect reads all that the planner wants in each account in scope. It fails only
// on bad usage: a failed read is recorded, and when ctx ends it returns what it has.
//
// Each account is given to done, which may be nil, while others are still being read.
func (c *Collector) Collect(ctx context.Context, plan Planner, done func(*snapshot.Snapshot, *snapshot.Account)) (*snapshot.Snapshot, error) {
	s := &snapshot.Snapshot{
		SchemaVersion: snapshot.SchemaVersion,
		TakenAt:       time.Now().UTC().Truncate(time.Second),
		Scope: snapshot.Scope{
			Regions: c.opts.Regions, Clusters: c.opts.Clusters, ControllerRoles: c.opts.ControllerRoles, SkipsSCPs: c.opts.SkipSCPs,
			ManyAccounts:      c.opts.Org || len(c.opts.Accounts) > 1 || len(c.opts.Members) > 0,
			WholeOrganization: c.opts.Org && len(c.opts.Members) == 0,
		},
	}
	contexts := make(chan []kubeContext, 1)
	go func() { contexts <- readContexts(ctx, lists.Names(c.opts.KubeContexts), c.opts.Log) }()
	members, err := c.accountsToScan(ctx)
	if errors.Is(err, errCannotListAccounts) {
		return nil, err
	}
	c.addGaps(s, c.caller.AccountID, "", err, gap.Clusters)

	slots := make(chan struct{}, accountSlots)
	accounts, err := parallel.Map(members, func(member snapshot.Member) (*snapshot.Account, error) {
		slots <- struct{}{}
		release := sync.OnceFunc(func() { <-slots })
		defer time.AfterFunc(slotTime, release).Stop()
		account, err := c.collectAccount(ctx, s, member, plan, release)
		release()
		if err == nil && done != nil {
			done(s, account)
		}
		return account, err
	})
	if usageErrors := awsclient.Split(err); len(usageErrors) > 0 {
		return nil, usageErrors[0] // every account makes the same one
	}
	s.Accounts = accounts
	c.addContexts(ctx, s, <-contexts, plan)
	return s, nil
}

func (c *Collector) collectAccount(ctx context.Context, s *snapshot.Snapshot, member snapshot.Member, plan Planner, release func()) (*snapshot.Account, error) {
	account := &snapshot.Account{ID: member.ID, Name: member.Name, Partition: c.caller.Partition}
	c.progress("reading account %s", member.ID)
	reader, err := c.reader(ctx, member.ID)
	if err != nil {
		c.addGaps(s, member.ID, "", err)
		return account, nil
	}
	regions, err := reader.regionsToScan(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, name := range regions {
		snapshot.Put(&account.Regions, name, new(snapshot.Region))
	}
	reader.answer(ctx, account, func() []snapshot.Query { return plan(s, account) }, release)
	reader.recheckUnclaimed(ctx, account)
	return account, nil
}

// Read answers further queries in an account that Collect has read. It reports
// whether any of them had not been asked before.
func (c *Collector) Read(ctx context.Context, account *snapshot.Account, queries []snapshot.Query) bool {
	if len(queries) == 0 {
		return false
	}
	reader, err := c.reader(ctx, account.ID)
	return err == nil && reader.answer(ctx, account, func() []snapshot.Query { return queries }, func() {})
}

func (c *Collector) progress(format string, args ...any) {
	if c.opts.Progress != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.opts.Progress(fmt.Sprintf(format, args...))
	}
}
