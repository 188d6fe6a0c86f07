package snapshot

import "slices"

// Query names one observation of an account. Package install says which it
// wants, and package collect reads them.
type Query struct {
	Kind QueryKind
	// Region is empty for IAM. Cluster is set for what belongs to an EKS cluster.
	Region, Cluster string
	// Name tells apart the observations of one kind: an ARN, an ID or a name.
	Name string
	// Grantee is set for a KeyGrantsQuery.
	Grantee string
}

// IsAboutEncryption reports whether the answer belongs in Region.Encryption.
func (q Query) IsAboutEncryption() bool {
	kinds := []QueryKind{DefaultKeyQuery, EncryptionByDefaultQuery, SnapshotKeyQuery, KeyQuery, KeyGrantsQuery}
	return slices.Contains(kinds, q.Kind) || (q.Kind == InstancesQuery && q.Name == FailedLaunches)
}

// QueryKind is the IAM action of the first call that answers a query.
type QueryKind string

// The kinds of query, with what Query.Name holds.
const (
	OrganizationQuery QueryKind = "organizations:DescribeOrganization"
	TagPolicyQuery    QueryKind = "organizations:DescribeEffectivePolicy"

	RoleListQuery     QueryKind = "iam:ListRoles"
	RoleQuery         QueryKind = "iam:GetRole"   // an ARN, or SpotRoleName
	PolicyQuery       QueryKind = "iam:GetPolicy" // an ARN
	ProfileListQuery  QueryKind = "iam:ListInstanceProfiles"
	ProfileQuery      QueryKind = "iam:GetInstanceProfile" // an ARN
	ProfileQuotaQuery QueryKind = "iam:GetAccountSummary"
	OIDCProviderQuery QueryKind = "iam:GetOpenIDConnectProvider" // an ARN

	InstancesQuery     QueryKind = "ec2:DescribeInstances" // KarpenterNodes, NodeGroupMembers or FailedLaunches
	TemplatesQuery     QueryKind = "ec2:DescribeLaunchTemplates"
	TemplateDataQuery  QueryKind = "ec2:DescribeLaunchTemplateVersions" // a template's ID
	VolumesQuery       QueryKind = "ec2:DescribeVolumes"                // an instance's ID
	SubnetQuery        QueryKind = "ec2:DescribeSubnets"                // an ID, or Discoverable
	SecurityGroupQuery QueryKind = "ec2:DescribeSecurityGroups"         // an ID, or Discoverable
	ImageQuery         QueryKind = "ec2:DescribeImages"                 // an ID

	EndpointsQuery        QueryKind = "ec2:DescribeVpcEndpoints" // a VPC's ID
	MetadataDefaultsQuery QueryKind = "ec2:GetInstanceMetadataDefaults"

	DefaultKeyQuery          QueryKind = "ec2:GetEbsDefaultKmsKeyId"
	EncryptionByDefaultQuery QueryKind = "ec2:GetEbsEncryptionByDefault"
	SnapshotKeyQuery         QueryKind = "ec2:DescribeSnapshots" // an ID
	KeyQuery                 QueryKind = "kms:DescribeKey"       // the ARN of a key or an alias
	KeyGrantsQuery           QueryKind = "kms:ListGrants"        // a key's ARN

	ClusterListQuery     QueryKind = "eks:ListClusters"
	ControlPlaneQuery    QueryKind = "eks:DescribeCluster"
	ServiceAccountsQuery QueryKind = "eks:ListPodIdentityAssociations"
	AssociationQuery     QueryKind = "eks:DescribePodIdentityAssociation" // a ServiceAccount
	AccessEntryQuery     QueryKind = "eks:DescribeAccessEntry"            // a role's ARN
	AddonQuery           QueryKind = "eks:DescribeAddon"                  // a name
	// KubernetesQuery is answered by the cluster's own API, and so has no IAM action.
	KubernetesQuery QueryKind = KubernetesOperation + "connect"

	QueueQuery  QueryKind = "sqs:GetQueueAttributes"  // a name
	EventsQuery QueryKind = "cloudtrail:LookupEvents" // a role's ARN, or empty for any role
)

// Names that select by tag.
const (
	// KarpenterNodes are the instances with a node pool's or a provisioner's tag.
	KarpenterNodes = "Karpenter's nodes"
	// NodeGroupMembers are the instances of managed node groups.
	NodeGroupMembers = "the node groups' instances"
	// FailedLaunches are Karpenter's instances that a key may have ended.
	FailedLaunches = "the instances that were terminated at launch"
	// Discoverable are the subnets or security groups with a discovery tag.
	Discoverable = "those with a discovery tag"
)

// SpotRoleName is the service-linked role that spot launches need.
const SpotRoleName = "AWSServiceRoleForEC2Spot"
