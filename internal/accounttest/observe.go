package accounttest

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

type denial struct{ action, mentions string }

// Deny makes Answer and Observed fail the queries whose kind matches a pattern,
// such as eks:*, and whose region, cluster or name contains mentions.
func (a *Account) Deny(action, mentions string) {
	a.denials = append(a.denials, denial{action, mentions})
}

// Settings returns those of a scan with the snapshot's scope.
func (a *Account) Settings() install.Settings {
	return install.Settings{Now: a.Snapshot.TakenAt, Scope: a.Snapshot.Scope}
}

// Unobserved returns the account as a scan has it before the first query.
func (a *Account) Unobserved() *snapshot.Account {
	seen := &snapshot.Account{ID: a.ID, Name: a.Name, Partition: a.Partition}
	for name := range a.Regions {
		if scope := a.Snapshot.Scope.Regions; len(scope) == 0 || slices.Contains(scope, name) {
			snapshot.Put(&seen.Regions, name, new(snapshot.Region))
		}
	}
	return seen
}

// Observed returns the account with all read that exists, and with all that a scan
// looks for in vain on record as absent.
func (a *Account) Observed() *snapshot.Account {
	seen, resolver := a.Unobserved(), install.NewResolver(new(access.Parser))
	for queries := a.allQueries(seen); len(queries) > 0; queries = resolver.Wanted(seen, a.Settings()) {
		for _, query := range queries {
			a.Answer(seen, query)
		}
	}
	return seen
}

// File returns the text of a snapshot that holds Observed.
func (a *Account) File() []byte {
	s := *a.Snapshot
	s.Accounts = []*snapshot.Account{a.Observed()}
	var text bytes.Buffer
	if err := s.Write(&text); err != nil {
		panic(err)
	}
	return text.Bytes()
}

func (a *Account) allQueries(seen *snapshot.Account) []snapshot.Query {
	var queries []snapshot.Query
	var region, cluster string
	add := func(kind snapshot.QueryKind, names ...string) {
		for _, name := range names {
			queries = append(queries, snapshot.Query{Kind: kind, Region: region, Cluster: cluster, Name: name})
		}
	}
	add(snapshot.OrganizationQuery, "")
	add(snapshot.RoleListQuery, "")
	add(snapshot.ProfileListQuery, "")
	add(snapshot.RoleQuery, append(lists.Keys(a.Roles), snapshot.SpotRoleName)...)
	add(snapshot.PolicyQuery, lists.Keys(a.Policies)...)
	add(snapshot.ProfileQuery, lists.Keys(a.Profiles)...)
	add(snapshot.OIDCProviderQuery, lists.Keys(a.OIDCProviders)...)
	for _, name := range lists.Keys(seen.Regions) {
		region, cluster = name, ""
		held := a.Regions[name]
		add(snapshot.InstancesQuery, snapshot.KarpenterNodes, snapshot.NodeGroupMembers)
		add(snapshot.TemplatesQuery, "")
		add(snapshot.TemplateDataQuery, lists.Keys(held.TemplateData)...)
		add(snapshot.VolumesQuery, lists.Keys(held.Volumes)...)
		add(snapshot.ClusterListQuery, "")
		add(snapshot.EventsQuery, "")
		add(snapshot.SubnetQuery, append(lists.Keys(held.Subnets.ByID), snapshot.Discoverable)...)
		add(snapshot.SecurityGroupQuery, append(lists.Keys(held.SecurityGroups.ByID), snapshot.Discoverable)...)
		add(snapshot.ImageQuery, lists.Keys(held.Images)...)
		add(snapshot.QueueQuery, lists.Keys(held.Queues)...)
		for _, cluster = range lists.Keys(held.EKS) {
			add(snapshot.ControlPlaneQuery, "")
			add(snapshot.ServiceAccountsQuery, "")
			add(snapshot.AssociationQuery, lists.Keys(held.EKS[cluster].Associations)...)
			add(snapshot.AccessEntryQuery, lists.Keys(held.EKS[cluster].AccessEntries)...)
			add(snapshot.AddonQuery, lists.Keys(held.EKS[cluster].Addons)...)
		}
	}
	return queries
}

// Answer records in seen what package collect would for a query.
func (a *Account) Answer(seen *snapshot.Account, q snapshot.Query) {
	switch {
	case q.Region == "":
		a.answerGlobal(seen, q)
	case q.IsAboutEncryption():
		a.answerEncryption(&seen.Regions[q.Region].Encryption, q)
	case q.Kind == snapshot.KubernetesQuery:
		// A test that gives the cluster no objects is one of a scan that reads none.
		held := a.Regions[q.Region].Kubernetes[q.Cluster]
		held.State = cmp.Or(held.State, snapshot.Skipped)
		snapshot.Put(&seen.Regions[q.Region].Kubernetes, q.Cluster, held)
	case q.Cluster == "":
		a.answerRegional(seen.Regions[q.Region], q)
	default:
		a.answerEKS(seen.Regions[q.Region].Cluster(q.Cluster), q)
	}
}

// outcome is a failure if the query is denied, and Absent for what was never added.
func outcome[T any](a *Account, q snapshot.Query, held snapshot.Lookup[T]) snapshot.Lookup[T] {
	denied := slices.ContainsFunc(a.denials, func(d denial) bool {
		return iam.Match(d.action, string(q.Kind)) && strings.Contains(q.Region+" "+q.Cluster+" "+q.Name, d.mentions)
	})
	switch {
	case denied:
		return snapshot.Lookup[T]{Failures: []snapshot.Failure{{Operation: string(q.Kind), Error: "AccessDenied", Refusal: snapshot.NotGranted}}}
	case !held.Tried():
		return snapshot.Missing[T]()
	}
	return held
}

func (a *Account) answerGlobal(seen *snapshot.Account, q snapshot.Query) {
	switch q.Kind {
	case snapshot.OrganizationQuery:
		seen.Organization = outcome(a, q, a.Organization)
	case snapshot.TagPolicyQuery:
		seen.TagPolicy = outcome(a, q, a.TagPolicy)
	case snapshot.RoleListQuery:
		seen.RoleList = outcome(a, q, snapshot.Have(lists.Map(lists.Keys(a.Roles), func(arn string) snapshot.ListedRole {
			return snapshot.ListedRole{ARN: arn, Trust: a.Roles[arn].Value.Trust}
		})))
	case snapshot.ProfileListQuery:
		seen.ProfileList = outcome(a, q, snapshot.Have(lists.Map(lists.Keys(a.Profiles), func(arn string) snapshot.ListedProfile {
			return snapshot.ListedProfile{ARN: arn, Role: a.Profiles[arn].Value.Role, CreatedAt: a.Profiles[arn].Value.CreatedAt}
		})))
	case snapshot.RoleQuery:
		if q.Name == snapshot.SpotRoleName {
			seen.SpotRole = outcome(a, q, a.SpotRole)
			return
		}
		arn := a.withPath(q.Name)
		snapshot.Put(&seen.Roles, arn, outcome(a, q, a.Roles[arn]))
	case snapshot.PolicyQuery:
		snapshot.Put(&seen.Policies, q.Name, outcome(a, q, a.Policies[q.Name]))
	case snapshot.ProfileQuery:
		snapshot.Put(&seen.Profiles, q.Name, outcome(a, q, a.Profiles[q.Name]))
	case snapshot.ProfileQuotaQuery:
		seen.ProfileQuota = outcome(a, q, a.ProfileQuota)
	case snapshot.OIDCProviderQuery:
		snapshot.Put(&seen.OIDCProviders, q.Name, outcome(a, q, a.OIDCProviders[q.Name]))
	default:
		panic("no answer to " + q.Kind)
	}
}

// withPath returns a role's own ARN: IAM finds a role by its name alone.
func (a *Account) withPath(role string) string {
	if a.Roles[role].Found() {
		return role
	}
	arn, _ := lists.Find(lists.Keys(a.Roles), func(arn string) bool { return strings.EqualFold(iam.NameOf(arn), iam.NameOf(role)) })
	return cmp.Or(arn, role)
}

func sorted[T any](held snapshot.Lookup[[]T], compare func(x, y T) int) snapshot.Lookup[[]T] {
	return snapshot.Have(slices.SortedStableFunc(slices.Values(held.Value), compare))
}

func (a *Account) answerRegional(seen *snapshot.Region, q snapshot.Query) {
	byID := func(x, y snapshot.Instance) int { return cmp.Compare(x.ID, y.ID) }
	switch held := a.Regions[q.Region]; q.Kind {
	case snapshot.InstancesQuery:
		if q.Name == snapshot.NodeGroupMembers {
			seen.NodeGroups = outcome(a, q, sorted(held.NodeGroups, byID))
			return
		}
		if q.Name == snapshot.OfAutoMode {
			seen.AutoMode.Nodes = outcome(a, q, sorted(held.AutoMode.Nodes, byID))
			return
		}
		seen.Nodes = outcome(a, q, sorted(held.Nodes, byID))
	case snapshot.TemplatesQuery:
		newestFirst := func(x, y snapshot.LaunchTemplate) int {
			return cmp.Or(y.CreatedAt.Compare(x.CreatedAt), cmp.Compare(x.ARN, y.ARN))
		}
		if q.Name == snapshot.OfAutoMode {
			seen.AutoMode.LaunchTemplates = outcome(a, q, sorted(held.AutoMode.LaunchTemplates, newestFirst))
			return
		}
		seen.LaunchTemplates = outcome(a, q, sorted(held.LaunchTemplates, newestFirst))
	case snapshot.TemplateDataQuery:
		snapshot.Put(&seen.TemplateData, q.Name, outcome(a, q, held.TemplateData[q.Name]))
	case snapshot.VolumesQuery:
		snapshot.Put(&seen.Volumes, q.Name, outcome(a, q, held.Volumes[q.Name]))
	case snapshot.EventsQuery:
		answerEvents(seen, q.Name, outcome(a, q, sorted(held.Events, func(x, y snapshot.Event) int { return y.At.Compare(x.At) })))
	case snapshot.SubnetQuery:
		a.answerNetwork(&seen.Subnets, held.Subnets, q)
	case snapshot.SecurityGroupQuery:
		a.answerNetwork(&seen.SecurityGroups, held.SecurityGroups, q)
	case snapshot.ImageQuery:
		snapshot.Put(&seen.Images, q.Name, outcome(a, q, held.Images[q.Name]))
	case snapshot.EndpointsQuery:
		snapshot.Put(&seen.Endpoints, q.Name, outcome(a, q, snapshot.Have(held.Endpoints[q.Name].Value)))
	case snapshot.MetadataDefaultsQuery:
		seen.MetadataDefaults = outcome(a, q, snapshot.Have(held.MetadataDefaults.Value))
	case snapshot.ClusterListQuery:
		seen.ClusterNames = outcome(a, q, snapshot.Have(lists.Keys(held.EKS)))
	case snapshot.QueueQuery:
		queue := held.Queues[q.Name]
		snapshot.Put(&seen.Queues, q.Name, snapshot.Queue{
			ARN: a.ARN("sqs", q.Region, q.Name), Attributes: outcome(a, q, queue.Attributes), Rules: snapshot.Have(queue.Rules.Value),
		})
	default:
		panic("no answer to " + q.Kind)
	}
}

func answerEvents(seen *snapshot.Region, role string, all snapshot.Lookup[[]snapshot.Event]) {
	if role == "" {
		seen.Events = snapshot.WithValue(all, lists.Filter(all.Value, func(e snapshot.Event) bool { return strings.HasPrefix(e.Action, "ec2:") }))
		return
	}
	own := lists.Filter(all.Value, func(e snapshot.Event) bool { return e.Concerns(role) })
	snapshot.Put(&seen.RoleEvents, role, snapshot.WithValue(all, snapshot.RoleEvents{Events: own}))
}

func (a *Account) answerNetwork(seen *snapshot.Network, held snapshot.Network, q snapshot.Query) {
	if q.Name != snapshot.Discoverable {
		snapshot.Put(&seen.ByID, q.Name, outcome(a, q, held.ByID[q.Name]))
		return
	}
	all := lists.Map(lists.Keys(held.ByID), func(id string) snapshot.Resource { return held.ByID[id].Value })
	seen.Discoverable = outcome(a, q, snapshot.Have(lists.Filter(all, func(r snapshot.Resource) bool { return r.Tags[karpenter.DiscoveryTag] != "" })))
}

func (a *Account) answerEKS(seen *snapshot.EKSCluster, q snapshot.Query) {
	switch held := cmp.Or(a.Regions[q.Region].EKS[q.Cluster], new(snapshot.EKSCluster)); q.Kind {
	case snapshot.ControlPlaneQuery:
		seen.ControlPlane = outcome(a, q, held.ControlPlane)
	case snapshot.ServiceAccountsQuery:
		seen.ServiceAccounts = outcome(a, q, snapshot.Have(lists.Map(lists.Keys(held.Associations), func(name string) snapshot.ServiceAccount {
			return snapshot.ServiceAccount(name)
		})))
	case snapshot.AssociationQuery:
		snapshot.Put(&seen.Associations, q.Name, outcome(a, q, held.Associations[q.Name]))
	case snapshot.AccessEntryQuery:
		snapshot.Put(&seen.AccessEntries, q.Name, outcome(a, q, held.AccessEntries[q.Name]))
	case snapshot.AccessPoliciesQuery:
		snapshot.Put(&seen.AccessPolicies, q.Name, outcome(a, q, held.AccessPolicies[q.Name]))
	case snapshot.AddonQuery:
		snapshot.Put(&seen.Addons, q.Name, outcome(a, q, held.Addons[q.Name]))
	default:
		panic("no answer to " + q.Kind)
	}
}
