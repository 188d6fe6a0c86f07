// Package karpenter holds what each version of Karpenter tags and calls, as
// data, and infers the version from what it leaves in an account.
package karpenter

import (
	"cmp"
	"strings"
)

// The tag keys that Karpenter writes.
const (
	NodePoolTag    = "karpenter.sh/nodepool"
	ProvisionerTag = "karpenter.sh/provisioner-name"
	NodeClaimTag   = "karpenter.sh/nodeclaim"
	NodeClassTag   = "karpenter.k8s.aws/ec2nodeclass"
	ManagedByTag   = "karpenter.sh/managed-by"
	EKSClusterTag  = "eks:eks-cluster-name"
	// TemplateClusterTag is on launch templates up to 1.0.
	TemplateClusterTag = "karpenter.k8s.aws/cluster"
	// RegionTag is on instance profiles.
	RegionTag = "topology.kubernetes.io/region"
	NameTag   = "Name"
	// OwnedTagPrefix is followed by the cluster's name.
	OwnedTagPrefix = "kubernetes.io/cluster/"
)

// OwnedValue is the value of the tag that starts with OwnedTagPrefix.
const OwnedValue = "owned"

// DiscoveryTag is a convention for selecting subnets and security groups. In
// spite of its prefix, only users write it.
const DiscoveryTag = "karpenter.sh/discovery"

// knownTag is a row of karpenter.yaml's tags, which explains the fields.
type knownTag struct {
	Key          string    `yaml:"key"`
	Writer       tagWriter `yaml:"writer"`
	NamesCluster bool      `yaml:"names_cluster"`
	Ownership    bool      `yaml:"ownership"`
}

type tagWriter string

const (
	byKarpenter tagWriter = "karpenter"
	byAWS       tagWriter = "aws"
	byUser      tagWriter = "user"
)

// TagKeys gives rules the keys that they refer to by name.
type TagKeys struct {
	NodePool        string `json:"node_pool"`
	Provisioner     string `json:"provisioner"`
	NodeClass       string `json:"node_class"`
	TemplateCluster string `json:"template_cluster"`
}

// TagNote says why a resource may lack a tag. It has either the first two
// fields or the last.
type TagNote struct {
	// Counterpart is the key that other versions write in this one's place.
	Counterpart string `json:"counterpart" yaml:"counterpart"`
	// History is a clause that says which versions write the tag.
	History string `json:"history" yaml:"history"`
	// WhyAbsent is a sentence or two on a tag that is added late, or only by users.
	WhyAbsent string `json:"why_absent" yaml:"why_absent"`
}

// Ownership holds the tags by which a policy can limit a grant to the resources
// of one cluster's Karpenter. No version writes all of them.
type Ownership struct {
	// ClusterKeyPrefix starts the key that ends in a cluster's name.
	ClusterKeyPrefix string `json:"cluster_key_prefix"`
	// ClusterKey is that key for this cluster. Its value is OwnedValue.
	ClusterKey string `json:"cluster_key"`
	// NameKeys have the cluster's name as their value.
	NameKeys []string `json:"name_keys"`
	// MarkerKeys tell Karpenter's resources from the cluster's other ones.
	MarkerKeys []string `json:"marker_keys"`
	// OwnerKeys are all that have the cluster's name as their value, whoever writes them.
	OwnerKeys []string `json:"owner_keys"`
}

// OwnershipOf returns a cluster's ownership tags.
func OwnershipOf(cluster string) Ownership {
	ownership := Ownership{ClusterKeyPrefix: OwnedTagPrefix, ClusterKey: OwnedTagPrefix + cluster}
	for _, tag := range data().Tags {
		if tag.NamesCluster {
			ownership.OwnerKeys = append(ownership.OwnerKeys, tag.Key)
		}
		switch {
		case tag.Ownership && tag.NamesCluster:
			ownership.NameKeys = append(ownership.NameKeys, tag.Key)
		case tag.Ownership:
			ownership.MarkerKeys = append(ownership.MarkerKeys, tag.Key)
		}
	}
	return ownership
}

// ClusterOf returns the cluster named by whichever ownership tags are left on a
// resource, or "" if there is none. Tags that users write do not count.
func ClusterOf(tags map[string]string) string {
	if name := clusterInValue(tags, byKarpenter); name != "" {
		return name
	}
	return cmp.Or(ownerOf(tags), clusterInValue(tags, byAWS))
}

func clusterInValue(tags map[string]string, writer tagWriter) string {
	for _, tag := range data().Tags {
		if tag.NamesCluster && tag.Writer == writer && tags[tag.Key] != "" {
			return tags[tag.Key]
		}
	}
	return ""
}

// ClusterNamedBy returns the cluster that a tag in a policy's condition names,
// or "" if it names none. As in IAM, the key's case does not matter. Wildcards
// and policy variables are returned as they are.
func ClusterNamedBy(tagKey, value string) string {
	if hasPrefixFold(tagKey, OwnedTagPrefix) {
		return tagKey[len(OwnedTagPrefix):]
	}
	if lookUpTag(tagKey).NamesCluster {
		return value
	}
	return ""
}

// ownerOf prefers a cluster that owns the resource to one that shares it, and
// takes the first by name so that the answer does not vary between runs.
func ownerOf(tags map[string]string) string {
	var best string
	var bestOwns bool
	for key, value := range tags {
		name, ok := strings.CutPrefix(key, OwnedTagPrefix)
		if !ok || name == "" {
			continue
		}
		owns := value == OwnedValue
		if best == "" || (owns && !bestOwns) || (owns == bestOwns && name < best) {
			best, bestOwns = name, owns
		}
	}
	return best
}

// IsUserTag reports whether key is one that neither Karpenter nor AWS writes on
// Karpenter's resources. Of prefixes, only aws: is closed to users, so a key
// such as karpenter.sh/cluster or eks:cluster-name is a user's.
func IsUserTag(key string) bool {
	return !hasPrefixFold(key, "aws:") && !hasPrefixFold(key, OwnedTagPrefix) && lookUpTag(key).Writer == byUser
}

// lookUpTag takes a key that karpenter.yaml does not list to be a user's.
func lookUpTag(key string) knownTag {
	for _, tag := range data().Tags {
		if len(key) == len(tag.Key) && strings.EqualFold(key, tag.Key) {
			return tag
		}
	}
	return knownTag{Key: key, Writer: byUser}
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
