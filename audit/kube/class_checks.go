package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// check takes the image family that the class names, or that its alias implies.
func (s ec2NodeClassSpec) check(version, family string) error {
	return cmp.Or(
		checkRoleOrProfile(s.Role, s.InstanceProfile), checkTags(s.Tags, version),
		checkTerms("subnetSelectorTerms", s.Subnets), checkTerms("securityGroupSelectorTerms", s.SecurityGroups),
		require("/spec", "amiSelectorTerms", len(s.Images) > 0 || version == "v1beta1"), require("/spec", "amiFamily", family != ""))
}

func (s nodeTemplateSpec) check(at jsontext.Pointer) error {
	return cmp.Or(require(at, "subnetSelector", len(s.Subnets) > 0), require(at, "securityGroupSelector", len(s.SecurityGroups) > 0 || s.LaunchTemplate != ""))
}

func checkRoleOrProfile(role, profile string) error {
	return require("/spec", "exactly one of role and instanceProfile", (role == "") != (profile == ""))
}

func checkTerms(field string, terms []selectorTerm) error {
	if i := slices.IndexFunc(terms, func(t selectorTerm) bool { return t.ID == "" && t.Name == "" && len(t.Tags) == 0 }); i >= 0 {
		return &fieldError{jsontext.Pointer(fmt.Sprintf("/spec/%s/%d", field, i)), "selects by nothing; give it tags or an id"}
	}
	return require("/spec", field, len(terms) > 0)
}

// checkTags refuses the keys that Karpenter keeps for itself, as its API does.
func checkTags(tags snapshot.Tags, version string) error {
	reserved := []string{karpenter.NodePoolTag, karpenter.NodeClaimTag, karpenter.NodeClassTag, karpenter.EKSClusterTag}
	if version == "v1beta1" {
		reserved = []string{karpenter.NodePoolTag, karpenter.ManagedByTag}
	}
	for _, key := range lists.Keys(tags) {
		if slices.Contains(reserved, key) || strings.HasPrefix(key, karpenter.OwnedTagPrefix) {
			return &fieldError{"/spec/tags", fmt.Sprintf("holds %q, which only Karpenter may set", key)}
		}
	}
	return nil
}
