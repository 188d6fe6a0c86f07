package install

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// grantSummary is what Allow statements suggest that a role is for. It finds
// things; whether a call is allowed is for the evaluator to say.
type grantSummary struct {
	// launches says that Karpenter's launch call is granted, however broadly.
	launches bool
	// makesProfiles says that a call which only serves to make profiles is listed by name.
	makesProfiles bool
	// listsProfiles and deletesProfiles are what collecting unused profiles takes.
	listsProfiles, deletesProfiles bool
	// telltales are those of karpenter.TelltaleActions that are listed by name.
	telltales []string
	// usesKarpenterTags says that a condition limits its work by a tag of Karpenter's.
	usesKarpenterTags bool
	// clusters and regions are those that the policies name.
	clusters, regions []string
	// passes holds the ARNs of roles; assumes and queues may also hold patterns.
	passes, assumes, queues []string
	// ipFamilies are those in which the VPC CNI could assign addresses.
	ipFamilies []string
}

// writtenForKarpenter is never true of broad grants alone.
func (g grantSummary) writtenForKarpenter() bool {
	return len(g.telltales) >= 5 || (g.launches && (g.usesKarpenterTags || len(g.telltales) >= 4))
}

func (g grantSummary) merge(other grantSummary) grantSummary {
	union := func(a, b []string) []string {
		if len(b) == 0 {
			return a
		}
		return lists.Set(slices.Concat(a, b))
	}
	return grantSummary{
		launches: g.launches || other.launches, usesKarpenterTags: g.usesKarpenterTags || other.usesKarpenterTags,
		makesProfiles: g.makesProfiles || other.makesProfiles,
		listsProfiles: g.listsProfiles || other.listsProfiles, deletesProfiles: g.deletesProfiles || other.deletesProfiles,
		telltales: union(g.telltales, other.telltales), ipFamilies: union(g.ipFamilies, other.ipFamilies),
		clusters: union(g.clusters, other.clusters), regions: union(g.regions, other.regions),
		passes: union(g.passes, other.passes), assumes: union(g.assumes, other.assumes), queues: union(g.queues, other.queues),
	}
}

// permitsCluster reports whether the policies name the cluster and its region, or
// name none.
func (g grantSummary) permitsCluster(region, name string) bool {
	return (len(g.clusters) == 0 || slices.Contains(g.clusters, name)) && (len(g.regions) == 0 || slices.Contains(g.regions, region))
}

// roleGrants sums up the policies of a role that could be read.
type roleGrants struct {
	grantSummary
	// complete says that all of them could.
	complete bool
	failures []snapshot.Failure
	// wanted repeats, for each later caller, the queries that are still open.
	wanted []snapshot.Query
}

func (a *resolution) grantsOf(nameOrARN string) roleGrants {
	arn := a.roleARN(nameOrARN)
	if known, ok := a.summaries[arn]; ok {
		a.wanted = append(a.wanted, known.wanted...)
		return known
	}
	before := len(a.wanted)
	grants := a.summarizeRole(a.role(arn))
	grants.wanted = slices.Clone(a.wanted[before:])
	a.summaries[arn] = grants
	return grants
}

func (a *resolution) summarizeRole(role snapshot.Lookup[snapshot.Role]) roleGrants {
	grants := roleGrants{
		complete: role.State == snapshot.Absent || (role.Value.Attached.Found() && role.Value.Inline.Found()),
		failures: slices.Clone(role.Failures),
	}
	policies := slices.Clone(role.Value.Inline.Value)
	for _, arn := range role.Value.Attached.Value {
		policy := a.policy(arn)
		grants.failures = append(grants.failures, policy.Failures...)
		if policy.State != snapshot.Absent {
			policies = append(policies, policy.Value)
		}
	}
	for _, policy := range policies {
		grants.grantSummary = grants.merge(a.summarizePolicy(policy.Document))
		grants.complete = grants.complete && policy.Document != ""
	}
	// A broad policy may be cut down to Karpenter's by its boundary.
	if boundary := role.Value.Boundary; boundary.Found() && grants.launches && !grants.writtenForKarpenter() {
		if bounded := a.summarizePolicy(a.policy(boundary.Value).Value.Document); bounded.writtenForKarpenter() {
			grants.grantSummary = bounded
		}
	}
	return grants
}

func (r *Resolver) summarizePolicy(document string) grantSummary {
	summary, _ := r.grants.Get(document, func() (grantSummary, error) {
		policy, _ := r.parser.Parse(iam.Identity, document)
		return summarize(policy.Grants()), nil
	})
	return summary
}

var addressActions = map[string]string{"ipv4": "ec2:AssignPrivateIpAddresses", "ipv6": "ec2:AssignIpv6Addresses"}

func summarize(grants []iam.StatementGrant) grantSummary {
	covering := func(actions ...string) []iam.StatementGrant {
		return lists.Filter(grants, func(g iam.StatementGrant) bool { return slices.ContainsFunc(actions, g.Covers) })
	}
	listedByName := func(action string) bool {
		return slices.ContainsFunc(grants, func(g iam.StatementGrant) bool {
			return !g.NotAction && slices.ContainsFunc(g.Actions, func(written string) bool { return strings.EqualFold(written, action) })
		})
	}
	scoped := covering(karpenter.ClusterScopedActions()...)
	summary := grantSummary{
		launches:   len(covering(karpenter.LaunchAction)) > 0,
		telltales:  lists.Filter(karpenter.TelltaleActions(), listedByName),
		passes:     lists.Filter(resourcesOf(covering("iam:PassRole")), isRoleARN),
		assumes:    resourcesOf(covering("sts:AssumeRole")),
		queues:     lists.Filter(resourcesOf(covering(karpenter.QueueActions()...)), func(arn string) bool { return strings.Contains(arn, ":sqs:") }),
		ipFamilies: lists.Filter(lists.Keys(addressActions), func(family string) bool { return len(covering(addressActions[family])) > 0 }),
	}
	summary.makesProfiles = listedByName("iam:CreateInstanceProfile") || listedByName("iam:AddRoleToInstanceProfile")
	summary.listsProfiles, summary.deletesProfiles = len(covering("iam:ListInstanceProfiles")) > 0, len(covering("iam:DeleteInstanceProfile")) > 0
	summary.readScope(scoped)
	return summary
}

// readScope notes the clusters, regions and tags to which the grants are limited.
func (g *grantSummary) readScope(grants []iam.StatementGrant) {
	for _, resource := range resourcesOf(grants) {
		arn, _ := iam.ParseARN(resource)
		g.regions = append(g.regions, arn.Region)
		if arn.Service == "eks" && arn.Type() == "cluster" {
			g.clusters = append(g.clusters, arn.Name())
		}
	}
	for _, grant := range grants {
		for _, condition := range grant.Conditions {
			_, tag, _ := strings.Cut(condition.Key, "/")
			g.usesKarpenterTags = g.usesKarpenterTags || strings.HasPrefix(strings.ToLower(tag), "karpenter.")
			if isNegated(condition) {
				continue
			}
			if strings.EqualFold(condition.Key, "aws:RequestedRegion") {
				g.regions = append(g.regions, condition.Values...)
			}
			for _, value := range condition.Values {
				g.clusters = append(g.clusters, karpenter.ClusterNamedBy(tag, value))
			}
		}
	}
	g.clusters, g.regions = lists.Filter(lists.Names(g.clusters), isLiteral), lists.Filter(lists.Names(g.regions), isLiteral)
}

func resourcesOf(grants []iam.StatementGrant) []string {
	var resources []string
	for _, grant := range grants {
		if !grant.NotResource {
			resources = append(resources, grant.Resources...)
		}
	}
	return lists.Names(resources)
}

func isRoleARN(text string) bool { return strings.Contains(text, ":role/") && isLiteral(text) }

// isLiteral reports whether text holds no wildcard or variable.
func isLiteral(text string) bool { return !strings.ContainsAny(text, "*?$") }
