package install

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// describeCNI finds the VPC CNI's own role, if it has one. A failed read is a gap
// only if no role that was read could do the CNI's work.
func (a *resolution) describeCNI(c *cluster) {
	in := c.install
	if !in.EKS.Found() {
		in.CNIRole.State = in.EKS.State
		return
	}
	pending := a.checkpoint()
	addon := c.eks.addon(snapshot.CNIAddon)
	associations := c.eks.associations(func(s snapshot.ServiceAccount) bool { return s == snapshot.CNIServiceAccount })
	in.CNIAddon = addon
	if pending() {
		return
	}
	searched := snapshot.Missing[string]()
	alsoNeeds(&searched, addon)
	alsoNeeds(&searched, associations)
	switch {
	case a.usesSavedConclusions(c):
		in.CNIRole = a.savedCNIRole(c)
	case len(associations.Value) > 0:
		in.CNIRole = found(a.roleARN(associations.Value[0].ActingRole()), FromPodIdentity)
	case addon.Value.Role != "":
		in.CNIRole = found(a.roleARN(a.renamed(addon.Value.Role)), FromAddon)
	default:
		alsoNeeds(&searched, a.allRoles())
		if c.saved != nil && c.saved.CNIRole.State == snapshot.Unread {
			searched.State = snapshot.Unread
		}
		in.CNIRole = a.roleTrustingCNI(c, searched.State)
	}
	if role := in.CNIRole.Value; role != "" && role != in.Controller.Value {
		in.Associations[role] = a.associationOf(c, role, trust{}, snapshot.CNIServiceAccount)
	}

	canNetwork := func(role string) bool { return a.canNetwork(c, role) }
	nodesCan := len(lists.Filter(in.NodeRoles.Value, canNetwork)) == len(in.NodeRoles.Value)
	if !nodesCan && (in.CNIRole.Value == "" || !canNetwork(in.CNIRole.Value)) {
		a.need(c, gap.CNIRole, searched.Failures)
	}
}

func (a *resolution) roleTrustingCNI(c *cluster, stateIfNone snapshot.State) Fact[string] {
	// A pattern that merely covers the CNI along with others is not meant for it.
	meansCNI := func(pattern snapshot.ServiceAccount) bool {
		cni := snapshot.CNIServiceAccount
		return strings.Contains(string(pattern), cni.Name()) && iam.Match(string(pattern), string(cni))
	}
	roles := lists.Filter(a.allRoles().Value.byIssuer[c.issuer()], func(role *listedRole) bool {
		return slices.ContainsFunc(role.trust.serviceAccounts, meansCNI)
	})
	if len(roles) == 0 {
		return Fact[string]{State: stateIfNone}
	}
	return found(lists.Prefer(roles, func(role *listedRole) bool { return a.canNetwork(c, role.arn) })[0].arn, FromIRSA)
}

func (a *resolution) canNetwork(c *cluster, role string) bool {
	return slices.Contains(a.grantsOf(role).ipFamilies, c.install.EKS.Value.IPFamily)
}
