package input

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Controller returns the controller's principal, or nil if it has none.
func (v *View) Controller(c *install.Install) *access.Principal {
	return v.principalIfAny(c, c.Controller.Value)
}

func (v *View) principalIfAny(c *install.Install, arn string) *access.Principal {
	if arn == "" || v.account.Roles[arn].State == snapshot.Absent {
		return nil
	}
	return new(v.Principal(c, arn))
}

// Principal returns a role as it acts for a cluster.
func (v *View) Principal(c *install.Install, arn string) access.Principal {
	p := v.role(c, arn)
	addAutoModeSession(&p, c)
	v.addPodIdentity(&p, c)
	v.addSCPs(&p.Session)
	if arn == c.Controller.Value {
		v.addGuardrails(&p, c)
	}
	return p
}

// role returns a role with its own policies and tags.
func (v *View) role(c *install.Install, arn string) access.Principal {
	role := v.account.Roles[arn]
	p := access.Principal{Trust: v.trust(arn), Session: access.Session{
		ARN:        arn,
		Name:       iam.NameOf(arn),
		State:      stateOf(role.State),
		Tags:       union(role.Value.Tags.Value),
		TagsUnread: role.Value.Tags.State == snapshot.Unread,
		Context:    v.sessionContext(),
		OnInstance: slices.Contains(c.NodeRoles.Value, arn),
		SCPsUnread: v.account.SCPsUnread(),
	}}
	if p.OnInstance && v.requireIMDSv2(c) {
		p.Context["ec2:RoleDelivery"] = []string{"2.0"}
	}
	maps.Copy(p.Context, v.context)
	v.addIdentity(&p, role.Value)
	v.addBoundary(&p, role.Value.Boundary)
	return p
}

func (v *View) addSCPs(session *access.Session) {
	if scps := v.account.Organization.Value.SCPs; scps.Found() {
		for _, level := range scps.Value {
			session.Layers = append(session.Layers, access.Layer{Kind: iam.SCP, Target: level.Target, Policies: level.Policies})
		}
	}
}

func (v *View) requireIMDSv2(c *install.Install) bool {
	allowsVersion1 := func(nodes alikeNodes) bool { return nodes.first.Metadata.Tokens != "required" }
	return len(v.alike[c]) > 0 && !slices.ContainsFunc(v.alike[c], allowsVersion1)
}

func (v *View) trust(arn string) access.Layer {
	trust := access.Layer{Kind: iam.Trust, Policies: []snapshot.Policy{{Name: "trust policy", Document: v.account.Roles[arn].Value.Trust}}}
	if role, _ := iam.ParseARN(arn); role.Account != v.account.ID {
		return trust
	}
	return ownedBy(v.account, trust)
}

func (v *View) addIdentity(p *access.Principal, role snapshot.Role) {
	identity := access.Layer{Kind: iam.Identity}
	add := func(policy snapshot.Policy, arn string) {
		identity.Policies = append(identity.Policies, policy)
		p.Sizes = append(p.Sizes, access.PolicySize{Name: policy.Name, ARN: arn, Characters: iam.Size([]byte(policy.Document))})
	}
	for _, arn := range role.Attached.Value {
		if v.account.Policies[arn].State != snapshot.Absent {
			add(v.managedPolicy(arn), arn)
		}
	}
	for _, policy := range role.Inline.Value {
		add(policy, "")
	}
	if role.Attached.State == snapshot.Unread {
		identity.Policies = append(identity.Policies, snapshot.Policy{Name: "attached policies"})
	}
	if role.Inline.State == snapshot.Unread {
		identity.Policies = append(identity.Policies, snapshot.Policy{Name: "inline policies"})
	}
	p.Layers = append(p.Layers, identity)
}

func (v *View) managedPolicy(arn string) snapshot.Policy {
	policy := v.account.Policies[arn].Value
	policy.Name = cmp.Or(policy.Name, iam.NameOf(arn))
	return policy
}

func (v *View) addBoundary(p *access.Principal, boundary snapshot.Lookup[string]) {
	switch boundary.State {
	case snapshot.Found:
		addLayer(p, iam.Boundary, v.managedPolicy(boundary.Value))
	case snapshot.Unread:
		addLayer(p, iam.Boundary, snapshot.Policy{Name: "permissions boundary"})
	case snapshot.Absent:
	}
}

func addLayer(p *access.Principal, kind iam.LayerKind, policy snapshot.Policy) {
	p.Layers = append(p.Layers, access.Layer{Kind: kind, Policies: []snapshot.Policy{policy}})
}

// podTags are the session tags of Pod Identity that differ from pod to pod.
var podTags = []string{"kubernetes-pod-name", "kubernetes-pod-uid"}

// addPodIdentity adds what a Pod Identity association puts on the session.
func (v *View) addPodIdentity(p *access.Principal, c *install.Install) {
	lookup, podsRole := c.Associations[p.ARN]
	if !lookup.Found() {
		p.PodIdentity.State = stateOf(snapshot.Absent)
		if podsRole && lookup.State == snapshot.Unread && v.trustsPods(p.Trust) {
			p.PodIdentity.State = stateOf(snapshot.Unread)
			p.UnknownTags = slices.Concat(slices.Sorted(maps.Keys(v.sessionTags(install.Host{}, snapshot.Association{}))), podTags)
			addLayer(p, iam.Session, snapshot.Policy{Name: "Pod Identity association"})
		}
		return
	}

	association, host := lookup.Value, install.Host{Region: c.Region, Name: c.Name}
	if p.ARN == c.Controller.Value {
		host = c.Host.Value
	}
	p.PodIdentity = access.PodIdentity{
		State: stateOf(snapshot.Found), ClusterARN: v.clusterARN(host.Region, host.Name),
		Namespace: association.Namespace, ServiceAccount: association.ServiceAccount,
	}
	if !association.DisableSessionTags {
		p.PodIdentity.SessionTags = v.sessionTags(host, association)
	}
	addSessionTags(&p.Session, p.PodIdentity.SessionTags)
	if association.TargetRole != "" {
		// Both sessions have the tags. Only the target's has the session policy.
		via := v.role(c, association.Role)
		addSessionTags(&via.Session, p.PodIdentity.SessionTags)
		v.addSCPs(&via.Session)
		p.PodIdentity.Via, p.PodIdentity.ViaTrust, p.PodIdentity.ViaSession = via.ARN, via.Trust, &via.Session
	}
	if association.SessionPolicy != "" {
		addLayer(p, iam.Session, snapshot.Policy{Name: "Pod Identity association", Document: association.SessionPolicy})
	}
}

// addSessionTags overrides the role's tags, whatever their case, with Pod Identity's.
func addSessionTags(session *access.Session, tags map[string]string) {
	if len(tags) == 0 {
		return
	}
	maps.DeleteFunc(session.Tags, func(key, _ string) bool { return tags[strings.ToLower(key)] != "" })
	maps.Copy(session.Tags, tags)
	session.UnknownTags = podTags
}

func (v *View) sessionTags(host install.Host, association snapshot.Association) map[string]string {
	return map[string]string{
		"eks-cluster-arn":            v.clusterARN(host.Region, host.Name),
		"eks-cluster-name":           host.Name,
		"kubernetes-namespace":       association.Namespace,
		"kubernetes-service-account": association.ServiceAccount,
	}
}

// trustsPods reports whether Pod Identity might be able to assume a role.
func (v *View) trustsPods(trust access.Layer) bool {
	policy := v.parser.Layer(trust).Policies[0].Policy
	return policy == nil || slices.ContainsFunc(policy.Examples("sts:AssumeRole"), func(e iam.Example) bool {
		return slices.Contains(e.Callers, iam.Caller{Type: iam.ServiceCaller, ID: "pods.eks.amazonaws.com"})
	})
}

func (v *View) sessionContext() iam.Context {
	context := organizationKeys(v.account, "aws:Principal")
	context["aws:CurrentTime"] = []string{v.now().UTC().Format(time.RFC3339)}
	context["aws:EpochTime"] = []string{strconv.FormatInt(v.now().Unix(), 10)}
	return context
}
