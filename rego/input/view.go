package input

import (
	"slices"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Settings are what the user knows and AWS cannot show.
type Settings struct {
	// Versions holds Karpenter's version by cluster name, and under "" for all.
	Versions map[string]karpenter.Range
	// Context holds condition keys of every request, such as aws:SourceVpc.
	Context iam.Context
}

// View builds the inputs of one account's clusters. It is safe for concurrent use.
type View struct {
	account  *snapshot.Account
	now      time.Time
	settings Settings
	parser   *access.Parser

	cohorts       map[clusterKey][]cohort
	pools         map[clusterKey][]pool
	members       map[string][]string
	profilesInUse map[string]bool
}

type clusterKey struct{ region, name string }

func keyOf(c *snapshot.Cluster) clusterKey { return clusterKey{c.Region, c.Name} }

// NewView returns a view in which nodes that no policy can tell apart are one.
func NewView(account *snapshot.Account, now time.Time, settings Settings, parser *access.Parser) *View {
	v := &View{account: account, now: now, settings: settings, parser: parser}
	v.group(newClassifier(v).class)
	return v
}

// EachNode returns the view with every node on its own, for rules that may look
// at more of a node than IAM does.
func (v *View) EachNode() *View {
	each := *v
	each.group(func(_ *snapshot.Cluster, node *snapshot.Instance) []byte { return []byte(node.ID) })
	return &each
}

// WithPolicies returns the view over a copy of its account whose policies have
// gained statements. They may only look at Karpenter's ownership tags, since the
// nodes are not grouped again.
func (v *View) WithPolicies(account *snapshot.Account) *View {
	changed := *v
	changed.account = account
	return &changed
}

// Members returns the live resources that a Resource's ID stands for.
func (v *View) Members(id string) []string {
	if members, ok := v.members[id]; ok {
		return members
	}
	return []string{id}
}

// Account returns the part of the input that the account's clusters share, but for its Nodes.
func (v *View) Account() Account {
	account := Account{
		ID:            v.account.ID,
		Partition:     v.account.Partition,
		Regions:       v.account.Regions,
		IAMRegion:     iam.EndpointRegion(v.account.Partition),
		Organization:  v.account.Organization.Value.ID,
		SpotRole:      stateOf(v.account.SpotRole),
		OIDCProviders: map[string]OIDCProvider{},
	}
	for arn, provider := range v.account.OIDCProviders {
		account.OIDCProviders[arn] = OIDCProvider{State: stateOf(provider.State), ClientIDs: provider.Value.ClientIDs}
	}
	return account
}

// Neighbours returns the nodes of every cluster, for Account.Nodes.
func (v *View) Neighbours() []Neighbour {
	var nodes []Neighbour
	for _, c := range v.account.Clusters {
		for _, cohort := range v.cohorts[keyOf(c)] {
			nodes = append(nodes, Neighbour{v.representative(c, cohort), c.Name})
		}
	}
	return nodes
}

// Input returns a cluster's input, but for the shared Account.
func (v *View) Input(c *snapshot.Cluster) Input {
	in := Input{
		Now:        v.now,
		Controller: v.Controller(c),
		CNIRole:    v.principalIfAny(c, c.CNIRole.Value),
	}
	for _, arn := range c.NodeRoles.Value {
		in.NodeRoles = append(in.NodeRoles, v.Principal(c, arn))
	}
	tagKeys := v.tagKeys(in.Controller)
	versions, era, release := v.version(c, tagKeys)
	in.Karpenter = release
	in.Cluster = v.cluster(c, versions)
	in.Hypothetical = v.hypothetical(c, era, tagKeys)
	in.Plan = v.plan(c)
	return in
}

func (v *View) plan(c *snapshot.Cluster) *Plan {
	if !v.account.Planned {
		return nil
	}
	plan, roles := &Plan{}, c.RoleARNs()
	for _, change := range v.account.Attachments {
		if slices.Contains(roles, change.Role) {
			plan.Attachments = append(plan.Attachments, Attachment{change, stateOf(v.account.Policies[change.Policy].State)})
		}
	}
	return plan
}

func (v *View) arn(service, region, resource string) string {
	return iam.ARN{Partition: v.account.Partition, Service: service, Region: region, Account: v.account.ID, Resource: resource}.String()
}

func (v *View) clusterARN(c *snapshot.Cluster) string {
	return v.arn("eks", c.Region, "cluster/"+c.Name)
}

func lastSegment(arn string) string { return arn[strings.LastIndexByte(arn, '/')+1:] }

func setKnown(context iam.Context, key, value string) {
	if value != "" {
		context[key] = []string{value}
	}
}
