package install

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// describeChange gives each install what a change leaves open about it. It comes last,
// since a new role is unused only if no install has it.
func (a *resolution) describeChange(installed []*cluster) {
	if a.before == nil || a.planning {
		return
	}
	unused := a.unusedControllerRoles()
	for _, c := range lists.Filter(installed, func(c *cluster) bool { return !c.install.OutOfScope }) {
		in := c.install
		in.StaleReferences = a.staleReferences(c)
		subjects := append(a.subjectsOf(in), a.nextImages(in)...)
		if was := a.formerInstall(c); was.Region != "" {
			subjects = append(subjects, a.before.subjectsOf(was)...)
		}
		in.Doubts = lists.Filter(a.settings.Change.Doubts, func(d Doubt) bool { return d.concerns(subjects) })
		for _, role := range unused {
			namesAnInstall := slices.ContainsFunc(a.result.Installs, func(other *Install) bool {
				return slices.Contains(a.grantsOf(role).clusters, other.Name)
			})
			if !namesAnInstall || slices.Contains(a.grantsOf(role).clusters, in.Name) {
				in.Doubts = append(in.Doubts, unusedRoleDoubt(role))
			}
		}
	}
}

func (d Doubt) concerns(subjects []string) bool {
	return d.Subject == "" || slices.ContainsFunc(subjects, func(subject string) bool {
		return subject == d.Subject || subject[strings.LastIndexAny(subject, ":/")+1:] == d.Subject
	})
}

// nextImages returns the IDs of the AMIs that the next launches take, and the ARNs of the
// parameters that name them. A running node no longer needs its own.
func (a *resolution) nextImages(in *Install) []string {
	var subjects []string
	for _, class := range in.Classes {
		subjects = append(subjects, lists.Map(class.Images.Value, imageID)...)
		for _, parameter := range class.ImageParameters {
			subjects = append(subjects, parameter, a.account.ARN("ssm", in.Region, path.Join("parameter", parameter)))
		}
	}
	return subjects
}

// subjectsOf returns what a Doubt's Subject may be, if it is about the install.
func (a *resolution) subjectsOf(in *Install) []string {
	subjects := slices.Concat(
		in.Roles(), lists.Map(in.Subnets.Value, resourceID), lists.Map(in.SecurityGroups.Value, resourceID), idsOf(in.Nodes.Value, profileOf),
		[]string{in.Queue.Value.ARN, a.account.ARN("eks", in.Region, "cluster/"+in.Name), in.Host.Value.EKS.Value.Issuer},
	)
	subjects = slices.Concat(subjects, lists.Map(in.Keys.Value, func(key *Key) string { return key.ARN }),
		lists.Map(in.Endpoints.Value.All, func(endpoint snapshot.VPCEndpoint) string { return endpoint.ID }))
	for _, role := range in.Roles() {
		held := a.account.Roles[role].Value
		subjects = append(append(subjects, held.Boundary.Value), held.Attached.Value...)
	}
	if in.QueueKey != nil {
		subjects = append(subjects, in.QueueKey.ARN)
	}
	return subjects
}

// unusedControllerRoles returns the new roles that are written for a Karpenter in scope
// and that no install has, so that no rule judges them.
func (a *resolution) unusedControllerRoles() []string {
	scanned := func(region string) bool { return a.account.Regions[region] != nil }
	return lists.Filter(a.settings.Change.NewRoles, func(role string) bool {
		grants := a.grantsOf(role)
		inScope := (len(grants.clusters) == 0 || slices.ContainsFunc(grants.clusters, a.inScope)) &&
			(len(grants.regions) == 0 || slices.ContainsFunc(grants.regions, scanned))
		used := slices.ContainsFunc(a.result.Installs, func(in *Install) bool { return slices.Contains(in.Roles(), role) })
		return grants.writtenForKarpenter() && inScope && !used
	})
}

func unusedRoleDoubt(role string) Doubt {
	return Doubt{
		Subject: role, Cause: "unused-role:" + iam.NameOf(role),
		Message: fmt.Sprintf("The plan creates %s with Karpenter's permissions, and does not show which cluster's pod gets it. It was not judged.", iam.NameOf(role)),
		Remedy:  "Give the role to Karpenter's service account in the same plan, with the cluster's name written out.",
	}
}
