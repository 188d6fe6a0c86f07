package install

import (
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// search is the state of the search for one cluster's controller.
type search struct {
	// flagged is the role that the user named, if any.
	flagged *candidate
	// creator is the ARN of the role that made the newest launch template, if any.
	creator string
	// linked are the roles that look like Karpenter's and that an association or a
	// trust policy gives to a pod which works for this cluster.
	linked []candidate
	// matchedByNameOnly is the best of the roles for which only a name speaks.
	matchedByNameOnly *candidate
	chosen            *candidate

	// associations and roles are Unread if one that was not read might be the controller's.
	associations, roles snapshot.Lookup[struct{}]
	// placedByKubernetes says that the cluster's Deployments show whom they work for.
	placedByKubernetes bool
	// unsearched counts the roles whose policies were left unread to save time.
	unsearched int
}

func (s *search) associationsUnread() bool { return s.associations.State == snapshot.Unread }

// findControllers settles the clusters to which something links a role before it
// goes by grants alone, so that a policy copied from a neighbour misleads no one.
func (a *resolution) findControllers() {
	for _, c := range a.clusters {
		c.search.associations.State, c.search.roles.State = snapshot.Found, snapshot.Found
		for _, creator := range lists.Names(lists.Map(c.install.LaunchTemplates.Value, creatorOf)) {
			a.templatesBy[creator] = append(a.templatesBy[creator], c)
		}
	}
	inScope := lists.Filter(a.clusters, func(c *cluster) bool { return !c.install.OutOfScope })
	a.step(inScope, a.findHostedRoles)
	if slices.ContainsFunc(inScope, a.mayInvolveNeighbours) {
		a.step(lists.Filter(a.clusters, func(c *cluster) bool { return c.install.OutOfScope }), a.findHostedRoles)
	}
	a.placeDeployments()
	a.placeControllers()
	a.step(inScope, a.chooseLinkedRole)

	taken, waitingRegions := map[string]bool{}, map[string]bool{}
	for _, c := range a.clusters {
		waitingRegions[c.install.Region] = waitingRegions[c.install.Region] || c.waiting
		for _, k := range c.search.rolesInUse() {
			taken[iam.NameOf(k.role)] = true
		}
	}
	for _, c := range inScope {
		c.waiting = c.waiting || (c.search.chosen == nil && waitingRegions[c.install.Region])
	}
	a.step(inScope, func(c *cluster) { a.concludeSearch(c, taken) })
}

// step takes the search one step further in each cluster that waits for no read.
func (a *resolution) step(clusters []*cluster, do func(*cluster)) {
	for _, c := range clusters {
		if !c.waiting {
			pending := a.checkpoint()
			do(c)
			c.waiting = pending()
		}
	}
}

func (s *search) rolesInUse() []candidate {
	if s.chosen != nil {
		return []candidate{*s.chosen}
	}
	return s.linked
}

// findHostedRoles finds the Karpenter roles of the pods that run in a cluster.
// Those that a name, a template or CloudTrail points to are read first.
func (a *resolution) findHostedRoles(c *cluster) {
	s, pending := &c.search, a.checkpoint()
	a.readControlPlane(c)
	if c.install.Name == "" {
		return
	}
	s.flagged, s.creator = a.flaggedRole(c), a.templateCreator(c)
	if c.install.EKS.State == snapshot.Absent || a.usesSavedConclusions(c) {
		return
	}
	pods := a.filterHosted(c, a.associatedRoles(c, mentionsKarpenter), 0)
	trusting := a.rolesTrustingIssuer(c)
	irsa := a.filterHosted(c, lists.Filter(trusting, func(k candidate) bool { return a.isLikely(c, k) && !k.replacedBy(pods) }), 0)
	s.linked = slices.Concat(pods, irsa)
	if pending() || s.flagged != nil || c.install.OutOfScope {
		return
	}

	limit := c.searchLimit()
	// Roles that have all fallen idle may be leftovers beside one with another name.
	allIdle := a.allIdle(c)
	if len(irsa) > 0 && !allIdle {
		limit = quickSearchLimit
	}
	if len(pods) == 0 || allIdle {
		pods = append(pods, a.filterHosted(c, a.otherAssociatedRoles(c, allIdle), limit)...)
	}
	if pending() {
		return
	}
	if len(pods) == 0 && s.associationsUnread() && len(irsa) > 0 {
		pods, irsa = a.behindUnreadAssociations(c, irsa)
	}
	s.linked = slices.Concat(pods, irsa)
	if allIdle || (len(s.linked) == 0 && s.creator == "") {
		unlikely := lists.Filter(trusting, func(k candidate) bool { return !a.isLikely(c, k) })
		s.linked = append(s.linked, a.filterHosted(c, unlikely, limit)...)
	}
}

// allIdle reports whether some roles were found so far, and IAM shows each to be idle.
func (a *resolution) allIdle(c *cluster) bool {
	roles := lists.Names(append(lists.Map(c.search.linked, func(k candidate) string { return k.role }), c.search.creator))
	return len(roles) > 0 && !slices.ContainsFunc(roles, func(role string) bool { return a.activityOf(c, role) != idle })
}

func (a *resolution) flaggedRole(c *cluster) *candidate {
	role := a.settings.Scope.ControllerRoles[c.install.Name]
	if role == "" {
		return nil
	}
	arn := a.renamed(a.roleARN(role))
	// Among many accounts, the flag may mean another's cluster of the same name.
	if state := a.role(arn).State; a.settings.Scope.ManyAccounts && (a.isForeign(arn) || state == snapshot.Absent) {
		return nil
	}
	return &candidate{role: arn, source: FromFlag}
}

// templateCreator passes over the templates of roles that have since been deleted.
func (a *resolution) templateCreator(c *cluster) string {
	for _, template := range c.install.LaunchTemplates.Value {
		if creator := creatorOf(template); creator != "" && a.roleMayExist(a.renamed(a.roleARN(creator))) {
			return a.renamed(a.roleARN(creator))
		}
	}
	return ""
}

// associatedRoles returns the roles of the wanted service accounts.
func (a *resolution) associatedRoles(c *cluster, wanted func(snapshot.ServiceAccount) bool) []candidate {
	associations := c.eks.associations(wanted)
	alsoNeeds(&c.search.associations, associations)
	var candidates []candidate
	for _, association := range associations.Value {
		k := candidate{role: a.roleARN(association.ActingRole()), source: FromPodIdentity, serviceAccount: association.Subject(), host: c}
		switch {
		case !a.isForeign(k.role), c.hasResources() && mentionsKarpenter(k.serviceAccount):
			candidates = append(candidates, k)
		case k.hasChartServiceAccount():
			a.noteOtherAccount(c, k.role)
		}
	}
	return candidates
}

// otherAssociatedRoles returns the roles of the service accounts that do not
// mention Karpenter: in a cluster with no resource of Karpenter's, only those in
// kube-system.
func (a *resolution) otherAssociatedRoles(c *cluster, creatorIsIdle bool) []candidate {
	creator := c.search.creator
	if creatorIsIdle {
		creator = ""
	}
	// A template's creator spares this search, unless it may be one of these roles.
	if creator != "" {
		if t := a.trustOfRole(creator); !t.podIdentity && len(t.principals) == 0 {
			return nil
		}
	}
	candidates := a.associatedRoles(c, func(serviceAccount snapshot.ServiceAccount) bool {
		return !mentionsKarpenter(serviceAccount) && (c.hasResources() || serviceAccount.Namespace() == "kube-system")
	})
	return lists.Filter(candidates, func(k candidate) bool { return creator == "" || a.isLikely(c, k) })
}

func (a *resolution) noteOtherAccount(c *cluster, role string) {
	a.note(c.install.Region, c.install.Name, fmt.Sprintf("Karpenter acts as %s: scan that account for its nodes", role))
}

func (a *resolution) rolesTrustingIssuer(c *cluster) []candidate {
	roles := a.allRoles()
	alsoNeeds(&c.search.roles, roles)
	return lists.Map(roles.Value.byIssuer[c.issuer()], func(role *listedRole) candidate {
		k := candidateOf(role, FromIRSA)
		k.host = c
		return k
	})
}

func (c *cluster) issuer() string { return c.install.EKS.Value.Issuer }

// chooseLinkedRole settles the controller by a flag, a link or a launch template.
func (a *resolution) chooseLinkedRole(c *cluster) {
	s := &c.search
	switch deployed := a.deployedRole(c); {
	case deployed != nil && s.flagged == nil:
		s.chosen = deployed
		return
	case s.chosen != nil: // a name conflict has settled it
		return
	case a.formerInstall(c).Controller.Value != "":
		s.chosen = a.controllerAfterChange(c)
		return
	case s.flagged != nil:
		s.chosen = s.flagged
		return
	case len(s.linked) > 0:
		s.chosen = a.chooseAmong(c, s.linked)
		a.checkPodHasRestarted(c)
	case s.creator != "" && !a.outlivedItsCluster(c, a.trustOfRole(s.creator)):
		s.chosen = &candidate{role: s.creator, source: FromLaunchTemplate}
	}
	s.chosen = a.followAssumeRole(c, s.chosen)
}

// concludeSearch falls back on what roles grant, and says how sure the outcome is.
func (a *resolution) concludeSearch(c *cluster, taken map[string]bool) {
	s, in := &c.search, c.install
	if s.chosen != nil && s.chosen.role == "" {
		return // a plan gives the pod a role that is known only after apply
	}
	if s.chosen == nil && c.saved != nil {
		in.Controller = a.savedController(c)
		return
	}
	if s.chosen == nil && in.Name != "" {
		if s.chosen = a.findByGrants(c, taken); s.chosen == nil {
			s.chosen = s.matchedByNameOnly
		}
		// With nothing to link a role to the cluster, an unread one may be the right one.
		a.needForSearch(c, s.roles.Failures)
	}
	switch {
	case s.chosen != nil:
		in.Controller = found(s.chosen.role, s.chosen.source)
		if !slices.Contains([]Source{FromFlag, FromKubernetes, FromPodIdentity}, s.chosen.source) {
			a.checkUnreadAssociations(c, taken)
		}
	case !c.hasResources():
		a.checkUnreadAssociations(c, taken)
	case s.unsearched > 0:
		a.needForSearch(c, s.associations.Failures)
		a.note(in.Region, in.Name, fmt.Sprintf(
			"the policies of %d roles that nothing points to, in the search for the controller: name it with --controller-role", s.unsearched))
	case s.associationsUnread() || s.roles.State == snapshot.Unread || in.EKS.State == snapshot.Unread:
		a.needForSearch(c, s.associations.Failures)
	default:
		in.Controller.State = snapshot.Absent
	}
}

// needForSearch makes gaps of failures that may hide a cluster's controller. With
// no resource of Karpenter's, that hides the whole install.
func (a *resolution) needForSearch(c *cluster, failures []snapshot.Failure) {
	a.need(c, gap.Controller, failures)
	if !c.hasResources() {
		a.need(c, gap.Clusters, failures)
	}
}
