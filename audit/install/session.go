package install

import (
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// longestSession is how long a role's credentials can outlast the pod's right to them.
const longestSession = 12 * time.Hour

// describeSession finds where the controller's pod runs and how it gets its role.
func (a *resolution) describeSession(c *cluster) {
	in := c.install
	in.Associations = map[string]snapshot.Lookup[snapshot.Association]{}
	role := in.Controller.Value
	var t trust
	if role != "" {
		t = a.trustOfRole(role)
	}

	host, association := a.findHost(c, t)
	if host != nil {
		in.Host = found(Host{Region: host.install.Region, Name: host.install.Name, EKS: host.install.EKS}, in.Controller.Source)
	}
	if role != "" {
		in.Associations[role] = association
	}
	in.ServiceAccounts = slices.Clone(t.serviceAccounts)
	if association.Found() {
		in.ServiceAccounts = append(in.ServiceAccounts, association.Value.Subject())
	} else if chosen := c.search.chosen; chosen != nil && chosen.serviceAccount != "" && association.State == snapshot.Unread {
		in.ServiceAccounts = append(in.ServiceAccounts, chosen.serviceAccount)
	}
	in.ServiceAccounts = lists.Set(in.ServiceAccounts)
	// Unread associations matter only if the role trusts Pod Identity.
	if t.podIdentity {
		a.need(c, gap.Policies, association.Failures)
	}
	// IAM's rate limit bounds a scan of many clusters, so a call saved here is time saved.
	if len(t.issuers) == 0 && !a.settings.ExpectsChange {
		return
	}
	for _, issuer := range lists.Names(append([]string{in.Host.Value.EKS.Value.Issuer}, t.issuers...)) {
		if provider := a.oidcProvider(issuer); len(t.issuers) > 0 && !association.Found() {
			a.need(c, gap.Policies, provider.Failures)
		}
	}
}

// findHost returns nil for a controller that works from a cluster which the scan
// does not cover. With no sign of another host, it is the cluster itself.
func (a *resolution) findHost(c *cluster, t trust) (*cluster, snapshot.Lookup[snapshot.Association]) {
	role, chosen := c.install.Controller.Value, c.search.chosen
	if chosen != nil && chosen.host != nil {
		return chosen.host, a.associationOf(chosen.host, role, t, chosen.serviceAccount)
	}
	association := a.associationOf(c, role, t, "")
	if role == "" || association.State != snapshot.Absent || slices.Contains(t.issuers, c.issuer()) || c.saved != nil {
		return c, association
	}
	if placed, isPlaced := lists.Find(c.search.linked, func(k candidate) bool { return k.role == role && k.host != nil }); isPlaced {
		return placed.host, a.associationOf(placed.host, role, t, placed.serviceAccount)
	}
	// A cluster that works with the role itself shares it, and is no hub.
	possibleHubs := lists.Filter(a.clusters, func(other *cluster) bool {
		return other != c && other.install.Controller.Value != role && !other.hosts(role) && a.activityOf(c, role) != idle
	})
	for _, hub := range possibleHubs {
		if !a.madeTemplate(c, role) {
			break
		}
		if there := a.associationOf(hub, role, t, ""); there.Found() || slices.Contains(t.issuers, hub.issuer()) {
			return hub, there
		}
	}
	// The link may be in a cluster that could not be read.
	for _, hub := range possibleHubs {
		if t.podIdentity && hub.search.associationsUnread() {
			return c, snapshot.WithValue(hub.search.associations, snapshot.Association{})
		}
		if len(t.issuers) > 0 && len(hub.install.EKS.Failures) > 0 {
			return hub, association
		}
	}
	if a.worksFromUnscannedCluster(c, t) {
		if t.podIdentity {
			a.note(c.install.Region, c.install.Name, "The controller's role is in use, and no cluster in the scanned regions gives it to a pod. Add the region of the cluster that Karpenter runs in.")
			association = snapshot.Unknown[snapshot.Association]()
		}
		return nil, association
	}
	return c, association
}

// worksFromUnscannedCluster tells a hub in another account or region from a link
// that is broken: the role is in use, and no cluster in sight can be using it.
func (a *resolution) worksFromUnscannedCluster(c *cluster, t trust) bool {
	role := c.install.Controller.Value
	unknownIssuer := slices.ContainsFunc(t.issuers, func(issuer string) bool { return a.clusterWithIssuer(issuer) == nil })
	unscannedRegions := t.podIdentity && len(a.settings.Scope.Regions) > 0
	usedInSight := a.servesAnother(c, role)
	if !c.install.EKS.Found() || usedInSight || (!unknownIssuer && !unscannedRegions) {
		return false
	}
	// A cluster that was just made again has a new issuer, and its old pod's last
	// calls are still on record.
	a.events(c.install.Region)
	lastUse := slices.MaxFunc([]time.Time{a.lastCall(c, role), a.lastUsed(role)}, time.Time.Compare)
	return a.activityOf(c, role) == inUse && lastUse.After(c.install.EKS.Value.CreatedAt.Add(longestSession))
}

// associationOf returns the association of a cluster that gives a pod the role,
// that of the given service account if there are several.
func (a *resolution) associationOf(host *cluster, role string, t trust, serviceAccount snapshot.ServiceAccount) snapshot.Lookup[snapshot.Association] {
	if host.install.EKS.State == snapshot.Absent || role == "" {
		return snapshot.Missing[snapshot.Association]()
	}
	givesRole := func(association snapshot.Association) bool { return a.roleARN(association.ActingRole()) == role }
	pending := a.checkpoint()
	associations := host.eks.associations(func(s snapshot.ServiceAccount) bool { return s == serviceAccount || mentionsKarpenter(s) })
	// A target role trusts the association's own role, or its account.
	mayBeAssociated := t.podIdentity || len(t.principals) > 0
	if mayBeAssociated && !pending() && !slices.ContainsFunc(associations.Value, givesRole) {
		associations = host.eks.associations(func(snapshot.ServiceAccount) bool { return true })
	}
	giving := lists.Prefer(lists.Filter(associations.Value, givesRole), func(x snapshot.Association) bool { return x.Subject() == serviceAccount })
	switch {
	case len(giving) > 0:
		return snapshot.Have(giving[0])
	case associations.State == snapshot.Unread:
		return snapshot.WithValue(associations, snapshot.Association{})
	default:
		return snapshot.Missing[snapshot.Association]()
	}
}
