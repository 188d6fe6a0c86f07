package propose

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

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
	{tfplan.Cluster, (*applier).destroyCluster, (*applier).putCluster},
	{tfplan.AccessEntry, (*applier).destroyAccessEntry, (*applier).putAccessEntry},
	{tfplan.Association, (*applier).destroyAssociation, (*applier).putAssociation},
	{tfplan.Addon, (*applier).destroyAddon, (*applier).putAddon},
	{tfplan.Queue, (*applier).destroyQueue, (*applier).putQueue},
	{tfplan.QueuePolicy, (*applier).destroyQueuePolicy, (*applier).putQueuePolicy},
	{tfplan.EventRule, (*applier).destroyRule, (*applier).putRule},
	{tfplan.EventTarget, (*applier).destroyTarget, (*applier).putTarget},
}

// applier applies a plan to one account. Which new things matter is known only
// at the end, so it takes in all of them and prunes the rest afterwards.
type applier struct {
	plan *Plan
	// live is only read. account has its own maps and clusters, but shares every
	// slice with live: those are replaced, never written to.
	live, account *snapshot.Account
	// roleARNs holds the keys of account.Roles by lower-case name.
	roleARNs map[string]string
	// created holds the resources that make new roles and queues, by ARN.
	created map[string]*tfplan.Resource
	// renamed holds, by its old ARN, the new ARN of a role or queue.
	renamed  map[string]string
	queues   map[string]*snapshot.Queue
	rules    map[string]snapshot.EventRule
	renderer *tfplan.Renderer
	// pendingWarnings say what the handler at work could not tell.
	pendingWarnings []string
	warnings        []warning
	err             error
}

// warning is a message that is worth showing if the resource with that ARN is audited.
type warning struct{ arn, message string }

// Apply returns s as it would be after the plan. Whatever the plan leaves open
// is unread in the result, and a warning says why.
func (p *Plan) Apply(s *snapshot.Snapshot) (*snapshot.Snapshot, error) {
	a, err := p.apply(s)
	if err != nil {
		return nil, err
	}
	var messages []string
	for _, n := range a.warnings {
		if a.audits(n.arn) && !slices.Contains(messages, n.message) {
			messages = append(messages, n.message)
		}
	}
	if unsupported := p.UnsupportedChanges(); len(unsupported) > 0 {
		messages = append(messages, fmt.Sprintf("The plan's changes to %s were not judged.", joinNames(unsupported)))
	}
	if len(messages) == 0 && reflect.DeepEqual(a.account, a.live) {
		messages = append(messages, "The plan changes no role, policy, access entry or queue that is audited.")
	}
	a.account.Planned = true

	changed := withAccount(s, a.account)
	changed.NotChecked = slices.Clone(s.NotChecked)
	for _, message := range messages {
		changed.NotChecked = append(changed.NotChecked, snapshot.Note{Account: a.account.ID, Message: message})
	}
	return changed, nil
}

// Roles returns the ARNs of the roles that the plan gives to a cluster and that
// neither it nor s holds, as Policies does for policies.
func (p *Plan) Roles(s *snapshot.Snapshot) []string {
	a, err := p.apply(s)
	if err != nil {
		return nil
	}
	var wanted []string
	for _, cluster := range a.account.Clusters {
		wanted = append(wanted, cluster.RoleARNs()...)
	}
	return slices.DeleteFunc(wanted, func(arn string) bool {
		_, held := a.live.Roles[arn]
		return held || a.account.Roles[arn].Found()
	})
}

// Policies returns the ARNs of the managed policies that the plan gives to
// audited roles and that neither it nor s holds. Unless they are added to s
// before Apply, they stay unread. It returns nothing if Apply would fail.
func (p *Plan) Policies(s *snapshot.Snapshot) []string {
	a, err := p.apply(s)
	if err != nil {
		return nil
	}
	wanted, had := policiesInUse(a.account), policiesInUse(a.live)
	maps.DeleteFunc(wanted, func(arn string, _ bool) bool {
		_, held := a.account.Policies[arn]
		return held || had[arn]
	})
	return lists.Keys(wanted)
}

func (p *Plan) apply(s *snapshot.Snapshot) (*applier, error) {
	id, err := p.Account(s)
	if err != nil {
		return nil, err
	}
	a := newApplier(p, s.Account(id))
	byType := map[string][]*tfplan.Resource{}
	for _, r := range p.Resources {
		if a.accountOf(r) == id {
			byType[r.Type] = append(byType[r.Type], r)
		}
	}
	a.addUnchanged(slices.Concat(byType[tfplan.Policy], byType[tfplan.EventRule]))

	// Terraform does not order a destroy and a create at different addresses.
	// This is the order that ends well; plan-may-detach-policy warns of the other.
	for _, h := range slices.Backward(handlers) {
		a.run(h.destroy, byType[h.resourceType], func(r *tfplan.Resource) bool { return r.Destroys && !undoesItself(r) })
	}
	for _, h := range handlers {
		a.run(h.put, byType[h.resourceType], func(r *tfplan.Resource) bool { return r.Creates || r.Updates })
		a.run(h.destroy, byType[h.resourceType], undoesItself)
	}
	a.relinkRoles()
	a.relinkQueues()
	a.prune()
	return a, a.err
}

// undoesItself reports whether r is replaced by creating first, of a type for
// which AWS accepts a duplicate. If old and new are the same, none is left.
func undoesItself(r *tfplan.Resource) bool {
	return r.CreatesBeforeDestroy && (r.Type == tfplan.Attachment || r.Type == tfplan.InlinePolicy)
}

func (a *applier) run(handle func(*applier, *tfplan.Resource), resources []*tfplan.Resource, wanted func(*tfplan.Resource) bool) {
	for _, r := range resources {
		if handle != nil && wanted(r) {
			a.pendingWarnings = nil
			handle(a, r)
		}
	}
}

func newApplier(p *Plan, live *snapshot.Account) *applier {
	account := *live
	a := &applier{
		plan: p, live: live, account: &account,
		roleARNs: map[string]string{}, created: map[string]*tfplan.Resource{}, renamed: map[string]string{},
		queues: map[string]*snapshot.Queue{}, rules: map[string]snapshot.EventRule{},
	}
	a.renderer = p.NewRenderer(a.arn)
	account.Roles, account.Policies = maps.Clone(live.Roles), maps.Clone(live.Policies)
	account.Profiles, account.OIDCProviders = maps.Clone(live.Profiles), maps.Clone(live.OIDCProviders)
	account.Attachments = slices.Clone(live.Attachments)
	for arn := range live.Roles {
		a.indexRole(arn)
	}
	account.Clusters = slices.Clone(live.Clusters)
	for i, original := range live.Clusters {
		cluster := *original
		cluster.EKS.Value.AccessEntries = maps.Clone(cluster.EKS.Value.AccessEntries)
		account.Clusters[i] = &cluster
		if queue := cluster.Queue.Value; queue.ARN != "" {
			a.queues[queue.ARN] = &queue
			for _, rule := range queue.Rules.Value {
				a.rules[rule.ARN] = rule
			}
		}
	}
	return a
}

// addUnchanged takes from the plan the policies and rules that it leaves
// alone and the snapshot lacks, in case it puts them to use.
func (a *applier) addUnchanged(resources []*tfplan.Resource) {
	for _, r := range resources {
		arn := r.After.TextOf("arn")
		_, havePolicy := a.account.Policies[arn]
		_, haveRule := a.rules[arn]
		switch {
		case arn == "" || havePolicy || haveRule:
		case r.Type == tfplan.EventRule:
			a.rules[arn] = a.plannedRule(r)
		case r.After.TextOf("policy") != "" && !r.After.Get("policy").Sensitive:
			set(&a.account.Policies, arn, snapshot.Have(snapshot.Policy{Name: r.Name(), Document: r.After.TextOf("policy")}))
		}
	}
}

// prune drops what the plan makes but no cluster uses.
func (a *applier) prune() {
	account, roles := a.account, map[string]bool{}
	for _, cluster := range account.Clusters {
		for _, arn := range rolesOf(cluster) {
			roles[arn] = true
		}
	}
	keep(&account.Roles, a.live.Roles, roles)
	account.Attachments = slices.DeleteFunc(account.Attachments, func(c snapshot.AttachmentChange) bool { return !a.audits(c.Role) })
	if len(account.Attachments) == 0 {
		account.Attachments = nil
	}
	keep(&account.Policies, a.live.Policies, policiesInUse(account))
}

// keep drops the entries of m that are neither live nor in use.
func keep[T any](m *map[string]T, live map[string]T, inUse map[string]bool) {
	maps.DeleteFunc(*m, func(arn string, _ T) bool {
		_, wasLive := live[arn]
		return !wasLive && !inUse[arn]
	})
	if len(*m) == 0 {
		*m = maps.Clone(live)
	}
}

func policiesInUse(account *snapshot.Account) map[string]bool {
	arns := map[string]bool{}
	for _, role := range account.Roles {
		for _, arn := range role.Value.Attached.Value {
			arns[arn] = true
		}
		arns[role.Value.Boundary.Value] = true
	}
	delete(arns, "")
	return arns
}

// audits reports whether the result holds the ARN. The empty one stands for
// the account as a whole.
func (a *applier) audits(arn string) bool {
	_, isRole := a.account.Roles[arn]
	_, isPolicy := a.account.Policies[arn]
	return arn == "" || isRole || isPolicy || slices.ContainsFunc(a.account.Clusters, func(c *snapshot.Cluster) bool {
		queue := c.Queue.Value
		return queue.ARN == arn || slices.ContainsFunc(queue.Rules.Value, func(r snapshot.EventRule) bool { return r.ARN == arn })
	})
}

func (a *applier) warnUnknown(r *tfplan.Resource, attribute string) {
	a.pendingWarnings = append(a.pendingWarnings, fmt.Sprintf("%s: %s is known only after apply.", r.Address, attribute))
}

func (a *applier) warnSensitive(r *tfplan.Resource, attribute string) {
	a.pendingWarnings = append(a.pendingWarnings, fmt.Sprintf("%s: %s is marked sensitive, so it was not read.", r.Address, attribute))
}

// warn records a warning that is always shown.
func (a *applier) warn(format string, args ...any) {
	a.warnings = append(a.warnings, warning{message: fmt.Sprintf(format, args...)})
}

// attachWarningsTo records that the pending warnings concern the resource with that ARN.
func (a *applier) attachWarningsTo(arn string) {
	for _, message := range a.pendingWarnings {
		a.warnings = append(a.warnings, warning{arn, message})
	}
}

// set stores an entry in a map that may be nil.
func set[T any](m *map[string]T, key string, entry T) {
	if *m == nil {
		*m = map[string]T{}
	}
	(*m)[key] = entry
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
		return snapshot.Lookup[string]{}
	case text == "":
		return snapshot.Missing[string]()
	default:
		return snapshot.Have(text)
	}
}
