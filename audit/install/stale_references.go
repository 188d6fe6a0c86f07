package install

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// StaleReference is something in Kubernetes that a change to AWS leaves out of date,
// unless it is changed too. Nothing that was read says whether it will be.
type StaleReference struct {
	Kind ReferenceKind `json:"kind"`
	// Old is what was in use, and New what takes its place. Either may be empty.
	Old string `json:"old"`
	New string `json:"new"`
}

// ReferenceKind says what holds a StaleReference.
type ReferenceKind string

// The kinds of reference.
const (
	// IRSACredentials are those of a running pod whose role no longer trusts IRSA.
	IRSACredentials ReferenceKind = "irsa-credentials"
	// RoleSession is that of a running pod whose role is deleted and created again.
	RoleSession ReferenceKind = "role-session"
	// ControllerAnnotation and CNIAnnotation give a service account its role by IRSA.
	ControllerAnnotation ReferenceKind = "controller-annotation"
	CNIAnnotation        ReferenceKind = "cni-annotation"
	// PodServiceAccount is the one that the controller's Deployment names.
	PodServiceAccount ReferenceKind = "service-account"
	// NodeClassRole is an EC2NodeClass's spec.role.
	NodeClassRole ReferenceKind = "node-class-role"
	// NodeClassKey is the kmsKeyID of an EC2NodeClass's disks.
	NodeClassKey ReferenceKind = "node-class-key"
	// AWSAuthRow is a node role's row in the aws-auth ConfigMap.
	AWSAuthRow ReferenceKind = "aws-auth"
	// QueueSetting is the controller's settings.interruptionQueue.
	QueueSetting ReferenceKind = "queue-setting"
)

// staleReferences is empty for a first install, where nothing runs yet.
func (a *resolution) staleReferences(c *cluster) []StaleReference {
	was := a.formerInstall(c)
	if was.Controller.Value == "" && len(was.Nodes.Value) == 0 {
		return nil
	}
	if c.install.IsAutoMode() {
		return slices.Concat(a.staleNodeRoles(c, was), a.staleKeys(was))
	}
	stale := slices.Concat(
		a.staleCredentials(c, was), a.staleServiceAccounts(c, was), a.staleNodeRoles(c, was), a.staleCNIRole(c, was), a.staleKeys(was), staleQueue(c, was),
	)
	return slices.DeleteFunc(stale, func(reference StaleReference) bool { return a.isUpToDate(c, reference) })
}

// isUpToDate reports whether Kubernetes, with any manifests applied, already has the new value.
func (a *resolution) isUpToDate(c *cluster, reference StaleReference) bool {
	d, classes := c.deployment, c.kube.Value.Classes
	names := func(role string) bool {
		return slices.ContainsFunc(classes.Value, func(class snapshot.NodeClass) bool { return sameRole(class.Role, role) })
	}
	switch reference.Kind {
	case IRSACredentials, RoleSession:
		return d != nil && d.Proposed // its pods are replaced
	case ControllerAnnotation:
		return d != nil && sameRole(cmp.Or(d.Credentials.Role, d.host.kube.Value.ServiceAccountRoles[string(d.ServiceAccount)].Value), reference.New)
	case PodServiceAccount:
		return c.install.Pod.State == snapshot.Found
	case NodeClassRole:
		return !names(reference.Old) && (classes.Found() || names(reference.New))
	case AWSAuthRow:
		return c.install.AWSAuth[reference.New].Tried()
	case QueueSetting:
		queue, _ := iam.ParseARN(reference.New)
		return c.settings().Queue.State != snapshot.Unread && c.settings().Queue.Value == queue.Resource
	default:
		return false
	}
}

func (a *resolution) staleCredentials(c *cluster, was *Install) []StaleReference {
	old, role := was.Controller.Value, c.install.Controller.Value
	if old == "" || role == "" {
		return nil
	}
	before, after := was.Associations[old], c.install.Associations[role]
	trustedIssuers := a.before.trustOfRole(old).issuers
	keepsIRSA := slices.ContainsFunc(a.trustOfRole(old).issuers, func(issuer string) bool { return slices.Contains(trustedIssuers, issuer) })
	switch {
	case after.Found() && !before.Found() && len(trustedIssuers) > 0 && !keepsIRSA:
		return []StaleReference{{IRSACredentials, old, role}}
	case after.State == snapshot.Absent && len(a.trustOfRole(role).issuers) > 0 && (before.Found() || role != old):
		return []StaleReference{{ControllerAnnotation, old, role}}
	case slices.Contains(a.settings.Change.Recreated, role):
		return []StaleReference{{RoleSession, old, role}}
	}
	return nil
}

// staleServiceAccounts returns those that the pod may run as and that lose the role.
func (a *resolution) staleServiceAccounts(c *cluster, was *Install) []StaleReference {
	admitted, used := c.install.ServiceAccounts, was.ServiceAccounts
	if association := was.Associations[was.Controller.Value]; association.Found() {
		used = []snapshot.ServiceAccount{association.Value.Subject()}
	} else if len(used) == 0 && was.Controller.Value != "" && len(a.before.trustOfRole(was.Controller.Value).issuers) > 0 {
		used = []snapshot.ServiceAccount{"*"}
	}
	lost := lists.Filter(used, func(s snapshot.ServiceAccount) bool { return !(trust{serviceAccounts: admitted}).admits(s) })
	return lists.Map(lost, func(s snapshot.ServiceAccount) StaleReference {
		successors := lists.Prefer(admitted, func(other snapshot.ServiceAccount) bool { return !slices.Contains(used, other) })
		return StaleReference{PodServiceAccount, string(s), string(successors[0])}
	})
}

func (a *resolution) staleNodeRoles(c *cluster, was *Install) []StaleReference {
	in := c.install
	var stale []StaleReference
	for _, old := range was.PassedRoles {
		// A class that names a ready-made profile gets whatever role is put in that.
		if role := a.renamed(old); role != old && !a.profileWentFrom(old, role) {
			stale = append(stale, StaleReference{NodeClassRole, old, role})
		}
	}
	if !in.EKS.Found() || in.IsAutoMode() || in.EKS.Value.AuthenticationMode == "API" || len(was.NodeRoles.Value) == 0 {
		return stale
	}
	for _, role := range in.NodeRoles.Value {
		joinedByAWSAuth := slices.Contains(was.NodeRoles.Value, role) && !was.AccessEntries[role].Found()
		if in.AccessEntries[role].State == snapshot.Absent && !joinedByAWSAuth {
			stale = append(stale, StaleReference{Kind: AWSAuthRow, New: role})
		}
	}
	return stale
}

func (a *resolution) staleCNIRole(c *cluster, was *Install) []StaleReference {
	in, old := c.install, was.CNIRole
	role := in.CNIRole.Value
	givenByAWS := in.CNIRole.Source == FromPodIdentity || (role != "" && role == a.roleARN(c.eks.held.Addons[snapshot.CNIAddon].Value.Role))
	if role == old.Value || givenByAWS || in.CNIRole.State == snapshot.Unread {
		return nil
	}
	namesDeletedRole := old.Value != "" && (old.Source == FromIRSA || role != "") && a.role(old.Value).State == snapshot.Absent
	needsNewRole := role != "" && slices.ContainsFunc(in.NodeRoles.Value, func(node string) bool { return !a.canNetwork(c, node) })
	if namesDeletedRole || needsNewRole {
		return []StaleReference{{CNIAnnotation, old.Value, role}}
	}
	return nil
}

func (a *resolution) staleKeys(was *Install) []StaleReference {
	replaced := lists.Filter(was.Keys.Value, func(key *Key) bool { return key.Source == FromNodes && a.renamed(key.ARN) != key.ARN })
	return lists.Map(replaced, func(key *Key) StaleReference { return StaleReference{NodeClassKey, key.ARN, a.renamed(key.ARN)} })
}

func staleQueue(c *cluster, was *Install) []StaleReference {
	old, queue := was.Queue.Value, c.install.Queue
	if !old.Attributes.Found() || !mayBeInUse(old) || queue.State == snapshot.Unread || queue.Value.ARN == old.ARN {
		return nil
	}
	return []StaleReference{{QueueSetting, old.ARN, queue.Value.ARN}}
}
