package input

import (
	"maps"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// addAutoModeSession gives the cluster role the session tags with which EKS assumes it.
func addAutoModeSession(p *access.Principal, c *install.Install) {
	if !c.IsAutoMode() || p.ARN != c.Controller.Value {
		return
	}
	tags := karpenter.AutoModeRolesOf(c.Name).SessionTags
	maps.DeleteFunc(p.Tags, func(key, _ string) bool { return tags[strings.ToLower(key)] != "" })
	maps.Copy(p.Tags, tags)
}

// operatorOf returns the ec2:ManagedResourceOperator of an install's instances.
func operatorOf(c *install.Install) []string {
	if !c.IsAutoMode() {
		return nil
	}
	return []string{karpenter.AutoModeRolesOf(c.Name).Service}
}

// ownControllers returns the installs that the account runs itself. None of its roles can
// terminate a node of EKS Auto Mode.
func (v *View) ownControllers() []*install.Install {
	return lists.Filter(v.resolved.Installs, func(in *install.Install) bool { return !in.IsAutoMode() })
}

// WithoutEKSPolicies returns the input of Auto Mode with only the policies that the account
// has added to the cluster role. What AWS's own policies for it grant is by design.
func (in Input) WithoutEKSPolicies() Input {
	if in.Controller == nil {
		return in
	}
	role := *in.Controller
	role.Layers = slices.Clone(role.Layers)
	identity := &role.Layers[slices.IndexFunc(role.Layers, func(layer access.Layer) bool { return layer.Kind == iam.Identity })]
	identity.Policies = slices.Clone(identity.Policies)
	// Sizes are in the order of the policies, and alone have their ARNs.
	for i, policy := range slices.Backward(role.Sizes) {
		if arn, _ := iam.ParseARN(policy.ARN); arn.Account == "aws" && strings.HasPrefix(arn.Name(), in.Karpenter.AutoMode.PolicyPrefix) {
			identity.Policies = slices.Delete(identity.Policies, i, i+1)
		}
	}
	in.Controller = &role
	return in
}
