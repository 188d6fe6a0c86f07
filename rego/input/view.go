package input

import (
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// View builds the inputs of one account's installs. It is safe for concurrent use.
type View struct {
	resolved *install.Account
	account  *snapshot.Account
	// context holds the condition keys that the user gave for every request.
	context iam.Context
	parser  *access.Parser

	alike    map[*install.Install][]alikeNodes
	launches map[*install.Install][]Launch
	// members holds the IDs of alike nodes, by the first one's.
	members       map[string][]string
	profilesInUse map[string]bool
}

// NewView returns a view in which nodes that no policy can tell apart are one, and
// so are launches.
func NewView(account *install.Account, context iam.Context, parser *access.Parser) *View {
	v := &View{resolved: account, account: account.Observed, context: context, parser: parser}
	policies := v.allPolicies()
	v.group(func() signatures { return newPolicySignatures(v, policies) })
	return v
}

// EachNode returns the view with every node and launch on its own, for rules that
// may look at more of one than IAM does.
func (v *View) EachNode() *View {
	each := *v
	each.group(func() signatures { return new(uniqueSignatures) })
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
		Clusters:      v.peers(),
		Regions:       v.resolved.ListedRegions,
		IAMRegion:     iam.EndpointRegion(v.account.Partition),
		Organization:  v.account.Organization.Value.ID,
		SpotRole:      stateOf(v.account.SpotRole.State),
		ProfileCount:  len(v.account.ProfileList.Value),
		ProfileQuota:  v.account.ProfileQuota.Value,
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
	for _, c := range v.ownControllers() {
		for _, alike := range v.alike[c] {
			nodes = append(nodes, Neighbour{v.representative(c, alike), c.NameSetting})
		}
	}
	return nodes
}

// Input returns a cluster's input, but for its Nodes and the shared Account.
func (v *View) Input(c *install.Install) Input {
	in := Input{
		Now:        v.now(),
		Proposed:   v.resolved.IsProposed(),
		Controller: v.Controller(c),
		CNIRole:    v.principalIfAny(c, c.CNIRole.Value),
	}
	for _, arn := range c.NodeRoles.Value {
		in.NodeRoles = append(in.NodeRoles, v.Principal(c, arn))
	}
	in.Karpenter = describeVersion(c)
	in.Cluster = v.cluster(c)
	in.Hypothetical = v.hypothetical(c)
	in.Change, in.Plan = v.change(c), v.plan(c)
	return in
}

func (v *View) plan(c *install.Install) *Plan {
	proposed := v.resolved.Settings.Change
	if proposed == nil || !proposed.IsPlan {
		return nil
	}
	plan, roles := &Plan{}, c.Roles()
	for _, change := range proposed.Attachments {
		if slices.Contains(roles, change.Role) {
			plan.Attachments = append(plan.Attachments, Attachment{change, stateOf(v.account.Policies[change.Policy].State)})
		}
	}
	return plan
}

func describeVersion(c *install.Install) Karpenter {
	version := c.Version
	var later []karpenter.LaterCall
	if version.Source == karpenter.FromTags || version.Source == karpenter.Assumed {
		later = karpenter.LaterCalls(version.Judged)
	}
	return Karpenter{
		LaterCalls:         later,
		Version:            version.Stated.String(),
		Source:             version.Source,
		JudgedAs:           version.Judged.String(),
		Upgrade:            version.Running.Before(version.Stated),
		LeavesProvisioners: version.LeavesProvisioners,
		PoolKey:            version.Era.PoolKey,
		ProfilePath:        karpenter.Names{Cluster: c.NameSetting, Region: c.Region}.Fill(version.Era.ProfilePath),
		Release:            karpenter.ReleaseOf(version.Judged, c.NameSetting).Given(c.Exceptions, version.Judged),
	}
}

func (v *View) now() time.Time { return v.resolved.Settings.Now }

func (v *View) clusterARN(region, name string) string {
	return v.account.ARN("eks", region, "cluster/"+name)
}

func setKnown(context iam.Context, key, value string) {
	if value != "" {
		context[key] = []string{value}
	}
}
