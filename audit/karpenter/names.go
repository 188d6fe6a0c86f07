package karpenter

import (
	"regexp"
	"slices"
	"strings"
)

// Karpenter names a profile CLUSTER_NUMBER, and from 1.7 puts it under a path
// that holds the region and the cluster.
var (
	profileName = regexp.MustCompile(`/([^/]+)_\d+$`)
	profilePath = regexp.MustCompile(`:instance-profile/karpenter/([a-z]+(?:-[a-z]+)+-\d+)/([^/]+)/`)
)

// ParseProfileARN returns the cluster that an instance profile is named after, or
// "" if Karpenter gives no such names. Only a path also tells the region, and
// only a path proves that Karpenter made the profile.
func ParseProfileARN(arn string) (cluster, region string) {
	if path := profilePath.FindStringSubmatch(arn); path != nil {
		return path[2], path[1]
	}
	if name := profileName.FindStringSubmatch(arn); name != nil {
		return name[1], ""
	}
	return "", ""
}

// IsTemplateName reports whether Karpenter gives a launch template such a name.
// Up to 0.32 users could supply their own templates, with Karpenter's tags.
func IsTemplateName(name string) bool {
	return strings.HasPrefix(name, "karpenter.k8s.aws/") || strings.HasPrefix(name, "Karpenter-")
}

// UsualQueueNames returns the names that installers give to a cluster's
// interruption queue.
func UsualQueueNames(cluster string) []string {
	if strings.ContainsAny(cluster, ".:") {
		return nil // SQS allows neither
	}
	return []string{cluster, "Karpenter-" + cluster, "karpenter-" + cluster}
}

// DefaultServiceAccount is the name that the Helm chart gives its service account
// in a release named karpenter.
const DefaultServiceAccount = "karpenter"

// IsChartServiceAccount reports whether the Helm chart gives its service account
// such a name, under some release name.
func IsChartServiceAccount(name string) bool {
	return name == DefaultServiceAccount || strings.HasSuffix(name, "-"+DefaultServiceAccount)
}

// Mentioned reports whether a name contains the word Karpenter.
func Mentioned(name string) bool { return strings.Contains(strings.ToLower(name), "karpenter") }

// LaunchAction is the call by which every version launches nodes.
const LaunchAction = "ec2:CreateFleet"

// TelltaleActions are listed one by one in every installer's controller policy,
// and not in those of autoscalers, storage drivers or administrators.
func TelltaleActions() []string {
	return []string{
		LaunchAction, "ec2:CreateLaunchTemplate", "ec2:DeleteLaunchTemplate",
		"ec2:DescribeInstanceTypeOfferings", "ec2:DescribeSpotPriceHistory", "pricing:GetProducts",
	}
}

// ClusterScopedActions are those that installers limit to one cluster or region.
func ClusterScopedActions() []string {
	return []string{LaunchAction, "ec2:RunInstances", "ec2:TerminateInstances", "ec2:DescribeInstances", "eks:DescribeCluster", "sqs:ReceiveMessage"}
}

// QueueActions are those that the controller calls on its interruption queue.
func QueueActions() []string {
	return []string{"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueUrl"}
}

// The tags that EKS writes on instances.
const (
	// JoinedClusterTag names the cluster that an instance has joined.
	JoinedClusterTag = "aws:eks:cluster-name"
	// NodeGroupTag and NodeGroupClusterTag are on the instances of managed node groups.
	NodeGroupTag        = "eks:nodegroup-name"
	NodeGroupClusterTag = "eks:cluster-name"
)

// IsNode reports whether an instance's tags tie it to a node pool or provisioner.
func IsNode(tags map[string]string) bool {
	key, _ := PoolOf(tags)
	_, tagged := tags[key]
	return tagged
}

// ImageVariant is equal for instance types that get the same image from a node
// class: it holds one for each architecture and kind of accelerator.
func ImageVariant(instanceType, architecture string) string {
	family := instanceType[:max(0, strings.IndexAny(instanceType, "0123456789"))]
	switch {
	case slices.Contains([]string{"g", "gr", "p"}, family):
		return architecture + " GPU"
	case slices.Contains([]string{"inf", "trn"}, family):
		return architecture + " Neuron"
	default:
		return architecture
	}
}

// VariantOfImage is the ImageVariant of the instance types that get an image, as far
// as its name tells.
func VariantOfImage(name, architecture string) string {
	switch name = strings.ToLower(name); {
	case strings.Contains(name, "nvidia"), strings.Contains(name, "gpu"):
		return architecture + " GPU"
	case strings.Contains(name, "neuron"):
		return architecture + " Neuron"
	default:
		return architecture
	}
}
