package collect

import "slices"

// Need says which scans call for a permission.
type Need string

// Without an Optional permission a scan shows less or takes longer, and is still complete.
const (
	EveryScan    Need = "every-scan"
	ManyAccounts Need = "many-accounts"
	Optional     Need = "optional"
)

// Permission is an IAM action that the scanner calls.
type Permission struct {
	Action  string
	Purpose string
	Need    Need
}

var permissions = []Permission{
	{"cloudtrail:LookupEvents", "the controller's version and its refused calls", Optional},
	{"ec2:DescribeImages", "the images that nodes run", EveryScan},
	{"ec2:DescribeInstanceAttribute", "termination protection, for explain", Optional},
	{"ec2:DescribeInstances", "nodes and managed node groups", EveryScan},
	{"ec2:DescribeLaunchTemplateVersions", "the profile, image and disks that a node class asks for", Optional},
	{"ec2:DescribeLaunchTemplates", "Karpenter's launch templates and who made them", EveryScan},
	{"ec2:DescribeRegions", "the regions to scan", EveryScan},
	{"ec2:DescribeSecurityGroups", "the security groups that launches use", EveryScan},
	{"ec2:DescribeSnapshots", "the key of an encrypted image", Optional},
	{"ec2:DescribeSubnets", "the subnets that launches use", EveryScan},
	{"ec2:DescribeVolumes", "the disks of a node class that has no launch template just now", Optional},
	{"ec2:DescribeVpcEndpoints", "the policies of the endpoints that the controller calls through", Optional},
	{"ec2:GetEbsDefaultKmsKeyId", "the key of a disk that names none", Optional},
	{"ec2:GetEbsEncryptionByDefault", "whether every disk needs that key", Optional},
	{"ec2:GetInstanceMetadataDefaults", "the account's settings that refuse a launch", Optional},
	{"eks:DescribeAccessEntry", "whether node roles may join", EveryScan},
	{"eks:DescribeAddon", "the VPC CNI's role and version, and the Pod Identity agent", EveryScan},
	{"eks:DescribeCluster", "a cluster's issuer, IP family and authentication mode", EveryScan},
	{"eks:DescribePodIdentityAssociation", "the roles of the controller and the CNI", EveryScan},
	{"eks:ListAssociatedAccessPolicies", "whether the nodes of EKS Auto Mode may join", Optional},
	{"eks:ListClusters", "clusters, those scaled to zero included", EveryScan},
	{"eks:ListPodIdentityAssociations", "the service accounts that have roles", EveryScan},
	{"events:DescribeRule", "the events that reach the interruption queue", EveryScan},
	{"events:ListRuleNamesByTarget", "the rules that feed the interruption queue", EveryScan},
	{"events:ListTargetsByRule", "the roles through which those rules send", Optional},
	{"iam:GetAccountAuthorizationDetails", "a faster scan of an account with dozens of clusters", Optional},
	{"iam:GetAccountSummary", "the quota of instance profiles, in an account with 900 or more", Optional},
	{"iam:GetInstanceProfile", "a profile's tags and node role", EveryScan},
	{"iam:GetOpenIDConnectProvider", "whether IRSA tokens are accepted", EveryScan},
	{"iam:GetPolicy", "a managed policy's current version", EveryScan},
	{"iam:GetPolicyVersion", "a managed policy's document", EveryScan},
	{"iam:GetRole", "a role's trust policy, boundary and tags", EveryScan},
	{"iam:GetRolePolicy", "an inline policy's document", EveryScan},
	{"iam:ListAttachedRolePolicies", "a role's managed policies", EveryScan},
	{"iam:ListInstanceProfiles", "the profiles that Karpenter made", EveryScan},
	{"iam:ListPolicies", "a faster scan of an account with several clusters", Optional},
	{"iam:ListRolePolicies", "a role's inline policies", EveryScan},
	{"iam:ListRoles", "the roles that trust a cluster", EveryScan},
	{"iam:SimulatePrincipalPolicy", "the effect of SCPs that cannot be read, and --confirm", EveryScan},
	{"kms:DescribeKey", "the state of a disk's key", Optional},
	{"kms:GetKeyPolicy", "who may use that key", Optional},
	{"kms:ListAliases", "conditions on a key's aliases", Optional},
	{"kms:ListGrants", "the controller's grants on a key", Optional},
	{"kms:ListKeyPolicies", "the second policy of a key that RAM shares", Optional},
	{"kms:ListResourceTags", "conditions on a key's tags", Optional},
	{"organizations:DescribeEffectivePolicy", "the tags that a tag policy refuses", Optional},
	{"organizations:DescribeOrganization", "whether SCPs can apply", EveryScan},
	{"organizations:DescribePolicy", "an SCP's or RCP's document", EveryScan},
	{"organizations:ListAccounts", "the accounts to scan with --org", ManyAccounts},
	{"organizations:ListParents", "the units above an account", EveryScan},
	{"organizations:ListPoliciesForTarget", "the SCPs and RCPs at each level", EveryScan},
	{"organizations:ListRoots", "which types of policy are turned on", EveryScan},
	{"sqs:GetQueueAttributes", "the interruption queue's policy and key", EveryScan},
	{"sts:AssumeRole", "entering other accounts", ManyAccounts},
	{"sts:GetCallerIdentity", "the account that the credentials belong to", EveryScan},
}

// Permissions lists, by action, every call that a Collector can make.
func Permissions() []Permission { return slices.Clone(permissions) }

func permitted(action string) bool {
	return slices.ContainsFunc(permissions, func(p Permission) bool { return p.Action == action })
}
