package propose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// handler applies the changes to one type of resource.
type handler struct {
	resourceType string
	// destroy undoes the resource's before values. put creates or updates it.
	destroy, put func(*applier, *tfplan.Resource)
}

// handlers are in the order of creation: each after what it may refer to.
var handlers = []handler{
	{tfplan.Key, (*applier).destroyKey, (*applier).putKey},
	{tfplan.ReplicaKey, (*applier).doubtKey, (*applier).doubtKey},
	{tfplan.ExternalKey, (*applier).doubtKey, (*applier).doubtKey},
	{tfplan.KeyPolicy, (*applier).destroyKeyPolicy, (*applier).putKeyPolicy},
	{tfplan.KeyAlias, (*applier).destroyAlias, (*applier).putAlias},
	{tfplan.DefaultKey, (*applier).destroyDefaultKey, (*applier).putDefaultKey},
	{tfplan.EncryptionByDefault, (*applier).destroyEncryptionByDefault, (*applier).putEncryptionByDefault},
	{tfplan.Policy, (*applier).destroyPolicy, (*applier).putPolicy},
	{tfplan.OIDCProvider, (*applier).destroyProvider, (*applier).putProvider},
	{tfplan.Role, (*applier).destroyRole, (*applier).putRole},
	{tfplan.InlinePolicy, (*applier).destroyInline, (*applier).putInline},
	{tfplan.Attachment, (*applier).destroyAttachment, (*applier).putAttachment},
	{tfplan.SharedAttachment, (*applier).destroySharedAttachment, (*applier).putSharedAttachment},
	// Destroying an exclusive resource only ends its watch.
	{tfplan.ExclusiveInlinePolicies, nil, (*applier).putExclusiveInline},
	{tfplan.ExclusiveAttachments, nil, (*applier).putExclusiveAttachments},
	{tfplan.InstanceProfile, (*applier).destroyProfile, (*applier).putProfile},
	{tfplan.LinkedRole, (*applier).destroyLinkedRole, (*applier).putLinkedRole},
	{tfplan.Subnet, (*applier).destroyNetworkResource, (*applier).putNetworkResource},
	{tfplan.SecurityGroup, (*applier).destroyNetworkResource, (*applier).putNetworkResource},
	{tfplan.Tag, (*applier).destroyTag, (*applier).putTag},
	{tfplan.Image, (*applier).doubtImage, nil},
	{tfplan.CopiedImage, (*applier).doubtImage, nil},
	{tfplan.InstanceImage, (*applier).doubtImage, nil},
	{tfplan.Parameter, (*applier).doubtImage, nil},
	{tfplan.Endpoint, (*applier).destroyEndpoint, (*applier).putEndpoint},
	{tfplan.EndpointPolicy, (*applier).destroyEndpointPolicy, (*applier).putEndpointPolicy},
	{tfplan.Cluster, (*applier).destroyCluster, (*applier).putCluster},
	{tfplan.AccessEntry, (*applier).destroyAccessEntry, (*applier).putAccessEntry},
	{tfplan.AccessPolicy, (*applier).destroyAccessPolicy, (*applier).putAccessPolicy},
	{tfplan.NodeGroup, (*applier).destroyNodeGroup, (*applier).putNodeGroup},
	{tfplan.Association, (*applier).destroyAssociation, (*applier).putAssociation},
	{tfplan.Addon, (*applier).destroyAddon, (*applier).putAddon},
	{tfplan.Queue, (*applier).destroyQueue, (*applier).putQueue},
	{tfplan.QueuePolicy, (*applier).destroyQueuePolicy, (*applier).putQueuePolicy},
	{tfplan.EventRule, (*applier).destroyRule, (*applier).putRule},
	{tfplan.EventTarget, (*applier).destroyTarget, (*applier).putTarget},
	{tfplan.KeyGrant, (*applier).destroyGrant, (*applier).putGrant},
}

// applier applies a plan to the observations of one account. It takes in every
// change: which of them matter is for package install to say.
type applier struct {
	plan *Plan
	// live is only read. account has its own maps, regions and EKS clusters, but
	// shares every slice with live: those are replaced, never written to.
	live, account *snapshot.Account
	change        install.Change
	// roleARNs holds the ARNs of the roles that are listed, read or new, by lower-case name.
	roleARNs map[string]string
	// listedTrusts holds, by ARN, the new trust policies of roles that were only listed.
	listedTrusts map[string]string
	// created holds the resources that make new roles and queues, by ARN.
	created map[string]*tfplan.Resource
	// destroyed holds the ARNs of the roles and instance profiles that are deleted.
	destroyed map[string]bool
	// queues and rules are keyed by ARN.
	queues map[string]*snapshot.Queue
	rules  map[string]snapshot.EventRule
	// defaultRegion is that of the resources for which the plan shows none, or empty.
	defaultRegion string
	renderer      *tfplan.Renderer
	// pendingWarnings say what the handler at work could not tell, and pendingAssumptions
	// what it took for granted.
	pendingWarnings    []string
	pendingAssumptions []install.Doubt
	warnings           []warning
	err                error
}

// Result is a snapshot as a plan would leave it.
type Result struct {
	Snapshot *snapshot.Snapshot
	// Account is the ID of the one account that the plan changes.
	Account string
	Change  install.Change
	// Wanted are observations that the plan needs and package install would not
	// ask for. No supported resource needs any.
	Wanted []snapshot.Query

	warnings []warning
}

// Apply returns s as it would be after the plan. Whatever the plan leaves open is
// unknown in the result, and Result.Notes says why. A change to something that s
// does not hold is passed over, so a live scan reads it and applies the plan again.
func (p *Plan) Apply(s *snapshot.Snapshot) (*Result, error) {
	id, err := p.Account(s)
	if err != nil {
		return nil, err
	}
	a := newApplier(p, s.Account(id))
	resources := lists.Filter(p.Resources, func(r *tfplan.Resource) bool { return a.accountOf(r) == id })
	byType := lists.GroupBy(resources, func(r *tfplan.Resource) string { return r.Type })
	a.addClusters(byType[tfplan.Cluster], byType[tfplan.Association])
	a.doubtUnsupported()
	a.doubtAWSCC(resources)
	a.doubtRaces(resources)
	a.addUnchanged(slices.Concat(byType[tfplan.Policy], byType[tfplan.EventRule]))

	// Terraform does not order a destroy and a create at different addresses.
	// This is the order that ends well; doubtRaces and plan-may-detach-policy warn of the other.
	for _, h := range slices.Backward(handlers) {
		a.run(h.destroy, byType[h.resourceType], func(r *tfplan.Resource) bool { return r.Destroys && !undoesItself(r) })
	}
	for _, h := range handlers {
		a.run(h.put, byType[h.resourceType], func(r *tfplan.Resource) bool { return r.Creates || r.Updates })
		a.run(h.destroy, byType[h.resourceType], undoesItself)
	}
	a.doubtAgents(lists.Filter(byType[tfplan.Addon], removesAddon))
	if a.err != nil {
		return nil, a.err
	}
	a.doubtKubernetes()
	a.updateListings()
	a.storeQueues()
	return &Result{Snapshot: withAccount(s, a.account), Account: id, Change: a.change, warnings: a.warnings}, nil
}

// undoesItself reports whether r is replaced by creating first, of a type for
// which AWS accepts a duplicate. If old and new are the same, none is left.
func undoesItself(r *tfplan.Resource) bool {
	return r.CreatesBeforeDestroy && (r.Type == tfplan.Attachment || r.Type == tfplan.InlinePolicy)
}

func (a *applier) run(handle func(*applier, *tfplan.Resource), resources []*tfplan.Resource, wanted func(*tfplan.Resource) bool) {
	for _, r := range resources {
		if handle != nil && wanted(r) {
			a.pendingWarnings, a.pendingAssumptions = nil, nil
			handle(a, r)
		}
	}
}

func newApplier(p *Plan, live *snapshot.Account) *applier {
	a := &applier{
		plan: p, live: live, account: editableCopy(live), defaultRegion: onlyRegionInUse(live),
		change:   install.Change{IsPlan: true, Before: live, Renamed: map[string]string{}},
		roleARNs: map[string]string{}, listedTrusts: map[string]string{}, created: map[string]*tfplan.Resource{},
		destroyed: map[string]bool{}, queues: map[string]*snapshot.Queue{}, rules: map[string]snapshot.EventRule{},
	}
	a.renderer = p.NewRenderer(a.arn)
	// A later entry wins: a role that is absent may be on record under another path.
	for _, arn := range lists.Keys(live.Roles) {
		a.indexRole(arn)
	}
	for _, role := range live.RoleList.Value {
		a.indexRole(role.ARN)
	}
	for arn, role := range live.Roles {
		if role.Found() {
			a.indexRole(arn)
		}
	}
	for regionName, region := range live.Regions {
		for name, queue := range region.Queues {
			a.queues[live.ARN("sqs", regionName, name)] = &queue
			for _, rule := range queue.Rules.Value {
				a.rules[rule.ARN] = rule
			}
		}
	}
	return a
}

// editableCopy copies every map that a plan may change.
func editableCopy(live *snapshot.Account) *snapshot.Account {
	account := *live
	account.Roles, account.Policies = maps.Clone(live.Roles), maps.Clone(live.Policies)
	account.Profiles, account.OIDCProviders = maps.Clone(live.Profiles), maps.Clone(live.OIDCProviders)
	account.Regions = maps.Clone(live.Regions)
	for name, liveRegion := range live.Regions {
		region := *liveRegion
		region.Queues, region.EKS = maps.Clone(region.Queues), maps.Clone(region.EKS)
		region.Encryption.Keys, region.Encryption.AliasTargets = maps.Clone(region.Encryption.Keys), maps.Clone(region.Encryption.AliasTargets)
		for clusterName, liveCluster := range liveRegion.EKS {
			cluster := *liveCluster
			cluster.Associations, cluster.Addons = maps.Clone(cluster.Associations), maps.Clone(cluster.Addons)
			cluster.AccessEntries, cluster.AccessPolicies = maps.Clone(cluster.AccessEntries), maps.Clone(cluster.AccessPolicies)
			region.EKS[clusterName] = &cluster
		}
		account.Regions[name] = &region
	}
	return &account
}

// addUnchanged takes from the plan the policies and rules that it leaves
// alone and the snapshot lacks, in case it puts them to use.
func (a *applier) addUnchanged(resources []*tfplan.Resource) {
	for _, r := range resources {
		arn := r.After.TextOf("arn")
		_, haveRule := a.rules[arn]
		switch {
		case arn == "" || a.account.Policies[arn].Tried() || haveRule:
		case r.Type == tfplan.EventRule:
			a.rules[arn] = a.plannedRule(r)
		case r.After.TextOf("policy") != "" && !r.After.Get("policy").Sensitive:
			snapshot.Put(&a.account.Policies, arn, snapshot.Have(snapshot.Policy{Name: r.Name(), Document: r.After.TextOf("policy")}))
		}
	}
}

func (a *applier) warnUnknown(r *tfplan.Resource, attribute string) {
	a.pendingWarnings = append(a.pendingWarnings, fmt.Sprintf("%s: %s is known only after apply.", r.Address, attribute))
}

func (a *applier) warnSensitive(r *tfplan.Resource, attribute string) {
	a.pendingWarnings = append(a.pendingWarnings, fmt.Sprintf("%s: %s is marked sensitive, so it was not read.", r.Address, attribute))
}

// warn records a warning about a subject.
func (a *applier) warn(subject, format string, args ...any) {
	a.warnings = append(a.warnings, warning{subject, fmt.Sprintf(format, args...)})
}

// attachWarningsTo records that the pending warnings and assumptions concern a subject.
func (a *applier) attachWarningsTo(subject string) {
	for _, message := range a.pendingWarnings {
		a.warnings = append(a.warnings, warning{subject, message})
	}
	a.attachAssumptionsTo(subject)
}

func (a *applier) attachAssumptionsTo(subject string) {
	for _, assumption := range a.pendingAssumptions {
		assumption.Subject = subject
		a.change.Doubts = append(a.change.Doubts, assumption)
	}
}

// markUnknown keeps the part of a value that is still known.
func markUnknown[T any](lookup *snapshot.Lookup[T]) {
	lookup.State, lookup.ReportedElsewhere = snapshot.Unread, true
}

// without returns a new list that lacks the items that match.
func without[T any](list []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), match)
}

// upsert returns a new list with item in place of the first that matches, or
// else at the end.
func upsert[T any](list []T, item T, match func(T) bool) []T {
	list = slices.Clone(list)
	if i := slices.IndexFunc(list, match); i >= 0 {
		list[i] = item
		return list
	}
	return append(list, item)
}

func is(want string) func(string) bool {
	return func(s string) bool { return s == want }
}

// optional is the look-up of a string that is empty if there is none.
func optional(text string, known bool) snapshot.Lookup[string] {
	switch {
	case !known:
		return snapshot.Unknown[string]()
	case text == "":
		return snapshot.Missing[string]()
	default:
		return snapshot.Have(text)
	}
}
