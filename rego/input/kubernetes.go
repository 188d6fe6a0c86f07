package input

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Pod is the controller's pod.
type Pod struct {
	// Name is empty for a pod that is still to be made, as after a change to its Deployment.
	Name           string `json:"name"`
	Namespace      string `json:"namespace"`
	ServiceAccount string `json:"service_account"`
	// Credentials are those that it was given when it was made, and Next those that a
	// new pod would get.
	Credentials Credentials `json:"credentials"`
	Next        Credentials `json:"next"`
}

// Credentials says where a pod gets its AWS credentials.
type Credentials struct {
	// Source is pod-identity, irsa, access-keys, hidden, or empty if the pod has none.
	Source snapshot.CredentialSource `json:"source"`
	// Role is empty unless IRSA or an association names one.
	Role string `json:"role"`
}

// NodeClass is an EC2NodeClass or AWSNodeTemplate.
type NodeClass struct {
	Name string `json:"name"`
	// Source is kubernetes, proposed or inferred.
	Source install.Source `json:"source"`
	// Role is the ARN of the one that its next node gets, or empty.
	Role string `json:"role"`
	// MissingProfile is the ARN of a ready-made instance profile that it names and that does not exist.
	MissingProfile string `json:"missing_profile"`
	// ImageParameters are the SSM parameters that it reads, other than AWS's own.
	ImageParameters []string `json:"image_parameters"`
	// SelectsNo holds subnet, security group, AMI or placement group, if its selector for
	// that is known to match nothing and a pool may use the class.
	SelectsNo []install.Selected `json:"selects_no"`
}

// AWSAuthRow is a role's row in the aws-auth ConfigMap.
type AWSAuthRow struct {
	State  State    `json:"state"`
	Groups []string `json:"groups"`
}

func describePod(fact install.Fact[install.Pod]) *Pod {
	if fact.State != snapshot.Found {
		return nil
	}
	pod := fact.Value
	return &Pod{
		Name: pod.Name, Namespace: pod.ServiceAccount.Namespace(), ServiceAccount: pod.ServiceAccount.Name(),
		Credentials: Credentials(pod.Credentials), Next: Credentials(pod.Next),
	}
}

// nodeClasses lists an inferred class once, though each of its pools has its own view of it.
func (v *View) nodeClasses(c *install.Install) []NodeClass {
	var classes []NodeClass
	byName := lists.GroupBy(c.Classes, func(class *install.Class) string { return class.Name })
	for _, name := range lists.Keys(byName) {
		for _, class := range byName[name] {
			described := NodeClass{Name: name, Source: class.Source, Role: class.Role.Value, ImageParameters: class.ImageParameters, SelectsNo: class.SelectsNo}
			switch profile := class.Profile.Value; {
			case class.Source == "":
				described.Source = install.Inferred
			case class.Role.State == snapshot.Absent && v.account.Profiles[profile].State == snapshot.Absent:
				described.MissingProfile = profile
			}
			classes = append(classes, described)
		}
	}
	return slices.CompactFunc(classes, func(a, b NodeClass) bool { return a.Name == b.Name && a.Role == b.Role })
}
