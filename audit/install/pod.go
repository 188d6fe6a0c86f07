package install

import (
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Pod is the controller's pod: a running one or, if there is none to read or a change
// replaces it, the next.
type Pod struct {
	// Name is empty for a pod that is still to be made.
	Name           string
	ServiceAccount snapshot.ServiceAccount
	// Credentials are those that it was given when it was made, and Next those that a
	// new pod would get. Each has a role if IRSA or an association names one.
	Credentials, Next snapshot.Credentials
}

func (a *resolution) podOf(d *deployment) Pod {
	next := a.nextCredentials(d)
	pods := lists.Prefer(d.Pods.Value, func(pod snapshot.Pod) bool { return pod.Credentials.Source == snapshot.NoCredentials })
	if len(pods) == 0 || a.changesCredentials(d, next) {
		return Pod{ServiceAccount: d.ServiceAccount, Credentials: next, Next: next}
	}
	pod := Pod{Name: pods[0].Name, ServiceAccount: pods[0].ServiceAccount, Credentials: pods[0].Credentials, Next: next}
	switch pod.Credentials.Source {
	case snapshot.IRSA:
		pod.Credentials.Role = a.renamed(a.roleARN(pod.Credentials.Role))
	case snapshot.PodIdentity:
		associated, state := a.associatedRole(d.host, pod.ServiceAccount)
		if pod.Credentials.Role = associated; state == snapshot.Unread {
			pod.Credentials.Source = snapshot.HiddenCredentials
		}
	default:
	}
	return pod
}

// changesCredentials reports whether the proposed change gives a new pod other credentials.
func (a *resolution) changesCredentials(d *deployment, next snapshot.Credentials) bool {
	if a.before == nil {
		return false
	}
	for _, c := range a.before.clusters {
		if was := c.deployment; was != nil && was.host.eks.region == d.host.eks.region && was.host.eks.name == d.host.eks.name && was.ServiceAccount == d.ServiceAccount {
			return a.before.nextCredentials(was) != next
		}
	}
	return false
}

// nextCredentials follows EKS's webhook, which prefers an association to an annotation,
// and the SDK, which prefers the template's own variables to both.
func (a *resolution) nextCredentials(d *deployment) snapshot.Credentials {
	irsa := func(role string) snapshot.Credentials {
		return snapshot.Credentials{Source: snapshot.IRSA, Role: a.renamed(a.roleARN(role))}
	}
	switch own := d.Credentials; {
	case own.Source == snapshot.IRSA:
		return irsa(own.Role)
	case own.Source == snapshot.AccessKeys, d.ServiceAccount == "":
		return own
	}
	associated, state := a.associatedRole(d.host, d.ServiceAccount)
	switch annotation := d.host.kube.Value.ServiceAccountRoles[string(d.ServiceAccount)]; {
	case state == snapshot.Found:
		return snapshot.Credentials{Source: snapshot.PodIdentity, Role: associated}
	case state == snapshot.Unread, annotation.State == snapshot.Unread:
		return snapshot.Credentials{Source: snapshot.HiddenCredentials}
	case annotation.Value != "":
		return irsa(annotation.Value)
	}
	return d.Credentials
}

func (a *resolution) associatedRole(host *cluster, serviceAccount snapshot.ServiceAccount) (string, snapshot.State) {
	if host.install.EKS.State == snapshot.Absent {
		return "", snapshot.Absent
	}
	switch associations := host.eks.associations(func(s snapshot.ServiceAccount) bool { return s == serviceAccount }); {
	case len(associations.Value) > 0 && associations.Value[0].ActingRole() != "":
		return a.roleARN(associations.Value[0].ActingRole()), snapshot.Found
	case len(associations.Value) > 0, associations.State == snapshot.Unread:
		return "", snapshot.Unread
	}
	return "", snapshot.Absent
}

// describePod replaces what describeSession inferred, unless the role being judged is not
// the pod's own: a flag names another, or the pod assumes one.
func (a *resolution) describePod(c *cluster) {
	in, d := c.install, c.deployment
	if d == nil || d.ServiceAccount == "" || d.Settings.AssumeRole.Found() {
		return
	}
	pod, role := a.podOf(d), in.Controller.Value
	if own := a.roleOfDeployment(d); role != own && (own != "" || in.Controller.Source == FromFlag) {
		return
	}
	in.Pod, in.ServiceAccounts = found(pod, sourceOf(d.Proposed)), []snapshot.ServiceAccount{pod.ServiceAccount}
	in.Host = found(Host{Region: d.host.install.Region, Name: d.host.install.Name, EKS: d.host.install.EKS}, FromKubernetes)
	if pod.Credentials.Source == snapshot.IRSA {
		in.Associations[role] = snapshot.Missing[snapshot.Association]() // so its session has no tags
	}
}
