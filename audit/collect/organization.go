package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

var errCannotListAccounts = errors.New("the organization's accounts cannot be listed")

// fullAccessRCP is attached at every level and cannot be detached, so it is not read.
const fullAccessRCP = "RCPFullAWSAccess"

// Members returns the accounts in scope with their SCPs, for Options.Members to
// scan in batches without reading the organization again.
func (c *Collector) Members(ctx context.Context) ([]snapshot.Member, error) {
	members, err := c.accountsToScan(ctx)
	if err != nil && !errors.Is(err, errCannotListAccounts) {
		err = fmt.Errorf("%w (%s): try again", errCannotListAccounts, awsclient.Describe(err))
	}
	if err != nil {
		return nil, err
	}
	return parallel.Map(members, func(member snapshot.Member) (snapshot.Member, error) {
		if cfg, err := c.configForOrganization(ctx, member.ID); err == nil {
			member.Organization = c.membership(ctx, member.ID, cfg)
		}
		return member, nil
	})
}

// configForOrganization spares the members of the caller's organization a session.
func (c *Collector) configForOrganization(ctx context.Context, account string) (aws.Config, error) {
	if c.opts.Org {
		return c.own, nil
	}
	reader, err := c.reader(ctx, account)
	return reader.cfg, err
}

// accountsToScan is ordered by ID. With an error other than
// errCannotListAccounts it holds the accounts that were listed.
func (c *Collector) accountsToScan(ctx context.Context) ([]snapshot.Member, error) {
	var members []snapshot.Member
	var err error
	switch {
	case len(c.opts.Members) > 0:
		members = slices.Clone(c.opts.Members)
	case c.opts.Org:
		members, err = c.organization.activeAccounts(ctx)
	case len(c.opts.Accounts) > 0:
		members = lists.Map(c.opts.Accounts, func(id string) snapshot.Member { return snapshot.Member{ID: id} })
	default:
		members = []snapshot.Member{{ID: c.caller.AccountID}}
	}
	slices.SortFunc(members, func(a, b snapshot.Member) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(members, func(a, b snapshot.Member) bool { return a.ID == b.ID }), err
}

// membership reads an account's SCPs through the caller's organization if it
// belongs to that one, and otherwise with its own credentials, cfg.
func (c *Collector) membership(ctx context.Context, account string, cfg aws.Config) snapshot.Lookup[snapshot.Membership] {
	member, given := lists.Find(c.opts.Members, func(m snapshot.Member) bool { return m.ID == account })
	membership := member.Organization
	if !given {
		var err error
		membership, err = c.organizationOf(ctx, account, cfg).membership(ctx, account)
		membership.Failures = failuresOf(err)
	}
	if c.opts.SkipSCPs {
		return snapshot.WithoutSCPs(membership)
	}
	return membership
}

func (c *Collector) organizationOf(ctx context.Context, account string, cfg aws.Config) *organization {
	if c.opts.Org || account == c.caller.AccountID {
		return c.organization
	}
	own := c.newOrganization(cfg)
	theirs, err := own.describe(ctx)
	ours, _ := c.organization.describe(ctx)
	if !ours.Found() || (err == nil && theirs.Value.ID != ours.Value.ID) {
		return own
	}
	return c.organization
}

// organization reads each part of an organization once.
type organization struct {
	client      *organizations.Client
	skipSCPs    bool
	description parallel.Memo[struct{}, snapshot.Lookup[snapshot.Membership]]
	enabled     parallel.Memo[struct{}, []types.PolicyType]
	parents     parallel.Memo[string, string]
	levels      parallel.Memo[levelKey, snapshot.PolicyLevel]
	documents   parallel.Memo[string, string]
}

type levelKey struct {
	target     string
	policyType types.PolicyType
}

func (c *Collector) newOrganization(cfg aws.Config) *organization {
	return &organization{client: organizations.NewFromConfig(cfg), skipSCPs: c.opts.SkipSCPs}
}

func (o *organization) activeAccounts(ctx context.Context) ([]snapshot.Member, error) {
	accounts, err := awsclient.AllPages(ctx, organizations.NewListAccountsPaginator(o.client, &organizations.ListAccountsInput{}),
		func(page *organizations.ListAccountsOutput) []types.Account { return page.Accounts })
	switch {
	case awsclient.HasCode(err, "AWSOrganizationsNotInUseException"):
		return nil, fmt.Errorf("%w, because this account belongs to no organization: leave out --org, or name accounts with --account", errCannotListAccounts)
	case awsclient.IsDenied(err):
		return nil, fmt.Errorf("%w: --org needs organizations:ListAccounts in the management account or a delegated administrator; or name accounts with --account", errCannotListAccounts)
	}
	var members []snapshot.Member
	for _, account := range accounts {
		if cmp.Or(string(account.State), string(account.Status)) == "ACTIVE" {
			members = append(members, snapshot.Member{ID: aws.ToString(account.Id), Name: aws.ToString(account.Name)})
		}
	}
	return members, err
}

func (o *organization) describe(ctx context.Context) (snapshot.Lookup[snapshot.Membership], error) {
	return o.description.Get(struct{}{}, func() (snapshot.Lookup[snapshot.Membership], error) {
		out, err := o.client.DescribeOrganization(ctx, &organizations.DescribeOrganizationInput{})
		if awsclient.HasCode(err, "AWSOrganizationsNotInUseException") {
			return snapshot.Missing[snapshot.Membership](), nil
		}
		if err != nil || out.Organization == nil {
			return snapshot.Lookup[snapshot.Membership]{}, err
		}
		membership := snapshot.Membership{ID: aws.ToString(out.Organization.Id), ManagementAccount: aws.ToString(out.Organization.MasterAccountId)}
		if out.Organization.FeatureSet == types.OrganizationFeatureSetConsolidatedBilling {
			membership.SCPs.State, membership.RCPs.State, membership.NoTagPolicies = snapshot.Absent, snapshot.Absent, true
		}
		return snapshot.Have(membership), nil
	})
}

// membership fails if it leaves SCPs unread.
func (o *organization) membership(ctx context.Context, account string) (snapshot.Lookup[snapshot.Membership], error) {
	membership, err := o.describe(ctx)
	if !membership.Found() || o.skipSCPs || membership.Value.SCPs.State == snapshot.Absent {
		return membership, err
	}
	m := &membership.Value
	var chain []string
	var chainErr error
	var enabled []types.PolicyType
	isMember := account != m.ManagementAccount
	parallel.Do(
		func() { chain, chainErr = o.ancestry(ctx, account) },
		func() {
			if isMember {
				enabled, err = o.enabledTypes(ctx)
			}
		})
	if chainErr == nil {
		m.Path = m.ID + "/" + strings.Join(chain[:len(chain)-1], "/") + "/"
	}
	m.NoTagPolicies = isMember && err == nil && !slices.Contains(enabled, types.PolicyTypeTagPolicy)

	attached := func(policyType types.PolicyType) (none snapshot.Lookup[[]snapshot.PolicyLevel], _ error) {
		if err == nil && !slices.Contains(enabled, policyType) {
			return snapshot.Missing[[]snapshot.PolicyLevel](), nil
		}
		if err := errors.Join(err, chainErr); err != nil {
			return none, err
		}
		levels, err := parallel.Map(chain, func(target string) (snapshot.PolicyLevel, error) { return o.level(ctx, levelKey{target, policyType}) })
		if err != nil {
			return none, err
		}
		return snapshot.Have(levels), nil
	}
	var scpErr, rcpErr error
	parallel.Do(
		func() { m.SCPs, scpErr = attached(types.PolicyTypeServiceControlPolicy) },
		func() { m.RCPs, rcpErr = attached(types.PolicyTypeResourceControlPolicy) })
	m.RCPs.Failures = failuresOf(rcpErr)
	return membership, scpErr
}

// enabledTypes returns the types of policy that the organization has turned on.
func (o *organization) enabledTypes(ctx context.Context) ([]types.PolicyType, error) {
	return o.enabled.Get(struct{}{}, func() ([]types.PolicyType, error) {
		roots, err := awsclient.AllPages(ctx, organizations.NewListRootsPaginator(o.client, &organizations.ListRootsInput{}),
			func(page *organizations.ListRootsOutput) []types.Root { return page.Roots })
		var enabled []types.PolicyType
		for _, root := range roots {
			for _, p := range root.PolicyTypes {
				if p.Status != types.PolicyTypeStatusPendingEnable {
					enabled = append(enabled, p.Type)
				}
			}
		}
		return enabled, err
	})
}

// ancestry runs from the root down to the account.
func (o *organization) ancestry(ctx context.Context, account string) ([]string, error) {
	chain := []string{account}
	for !strings.HasPrefix(chain[0], "r-") {
		child := chain[0]
		parent, err := o.parents.Get(child, func() (string, error) {
			parents, err := awsclient.AllPages(ctx, organizations.NewListParentsPaginator(o.client, &organizations.ListParentsInput{ChildId: &child}),
				func(page *organizations.ListParentsOutput) []types.Parent { return page.Parents })
			if len(parents) == 0 {
				return "", err
			}
			return aws.ToString(parents[0].Id), nil
		})
		if err == nil && (parent == "" || slices.Contains(chain, parent)) {
			err = awsclient.Failure(organizations.ServiceID, "ListParents", "%s has no path to the root", child)
		}
		if err != nil {
			return nil, err
		}
		chain = slices.Insert(chain, 0, parent)
	}
	return chain, nil
}

func (o *organization) level(ctx context.Context, key levelKey) (snapshot.PolicyLevel, error) {
	return o.levels.Get(key, func() (snapshot.PolicyLevel, error) {
		input := &organizations.ListPoliciesForTargetInput{TargetId: &key.target, Filter: key.policyType}
		summaries, err := awsclient.AllPages(ctx, organizations.NewListPoliciesForTargetPaginator(o.client, input),
			func(page *organizations.ListPoliciesForTargetOutput) []types.PolicySummary { return page.Policies })
		if err != nil {
			return snapshot.PolicyLevel{}, err
		}
		if key.policyType == types.PolicyTypeResourceControlPolicy {
			summaries = lists.Filter(summaries, func(summary types.PolicySummary) bool {
				return aws.ToString(summary.Name) != fullAccessRCP || !summary.AwsManaged
			})
		}
		policies, err := parallel.Map(summaries, func(summary types.PolicySummary) (snapshot.Policy, error) {
			document, err := o.document(ctx, aws.ToString(summary.Id))
			return snapshot.Policy{Name: aws.ToString(summary.Name), Document: document}, err
		})
		slices.SortFunc(policies, func(a, b snapshot.Policy) int { return cmp.Compare(a.Name, b.Name) })
		return snapshot.PolicyLevel{Target: key.target, Policies: policies}, err
	})
}

func (o *organization) document(ctx context.Context, id string) (string, error) {
	return o.documents.Get(id, func() (string, error) {
		out, err := o.client.DescribePolicy(ctx, &organizations.DescribePolicyInput{PolicyId: &id})
		if err != nil || out.Policy == nil {
			return "", err
		}
		return aws.ToString(out.Policy.Content), nil
	})
}
