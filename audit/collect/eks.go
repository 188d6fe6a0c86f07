package collect

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
)

func (r regionReader) listEKSClusters(ctx context.Context) ([]string, error) {
	return awsclient.AllPages(ctx, eks.NewListClustersPaginator(r.eks, &eks.ListClustersInput{}), func(page *eks.ListClustersOutput) []string { return page.Clusters })
}

func (r regionReader) controlPlane(ctx context.Context, name string) snapshot.Lookup[snapshot.ControlPlane] {
	cluster, err := r.describeCluster(ctx, name)
	if cluster == nil {
		return failed[snapshot.ControlPlane](err)
	}
	return snapshot.Have(controlPlaneOf(cluster))
}

// describeCluster also serves for the endpoint and its certificate, which are not saved.
func (r regionReader) describeCluster(ctx context.Context, name string) (*types.Cluster, error) {
	return r.clusters.Get(name, func() (*types.Cluster, error) {
		out, err := r.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
		if err != nil {
			return nil, err
		}
		return out.Cluster, nil
	})
}

func controlPlaneOf(in *types.Cluster) snapshot.ControlPlane {
	plane := snapshot.ControlPlane{IPFamily: string(types.IpFamilyIpv4), AuthenticationMode: snapshot.ConfigMapMode, CreatedAt: aws.ToTime(in.CreatedAt).UTC()}
	plane.Version = aws.ToString(in.Version)
	if in.Identity != nil && in.Identity.Oidc != nil {
		plane.Issuer = strings.TrimPrefix(aws.ToString(in.Identity.Oidc.Issuer), "https://")
	}
	if network := in.KubernetesNetworkConfig; network != nil {
		plane.IPFamily = cmp.Or(string(network.IpFamily), plane.IPFamily)
	}
	if access := in.AccessConfig; access != nil {
		plane.AuthenticationMode = cmp.Or(string(access.AuthenticationMode), plane.AuthenticationMode)
	}
	if compute := in.ComputeConfig; compute != nil && aws.ToBool(compute.Enabled) {
		plane.AutoMode = true
		plane.AutoModeConfig = snapshot.AutoModeConfig{ClusterRole: aws.ToString(in.RoleArn), BuiltInPools: compute.NodePools, NodeRole: aws.ToString(compute.NodeRoleArn)}
	}
	if vpc := in.ResourcesVpcConfig; vpc != nil {
		plane.VPC, plane.Subnets, plane.SecurityGroup = aws.ToString(vpc.VpcId), vpc.SubnetIds, aws.ToString(vpc.ClusterSecurityGroupId)
	}
	return plane
}

// associationIDs returns the ID of each service account's Pod Identity association.
func (r regionReader) associationIDs(ctx context.Context, cluster string) (map[snapshot.ServiceAccount]string, error) {
	return r.associationLists.Get(cluster, func() (map[snapshot.ServiceAccount]string, error) {
		pages := eks.NewListPodIdentityAssociationsPaginator(r.eks, &eks.ListPodIdentityAssociationsInput{ClusterName: &cluster})
		summaries, err := awsclient.AllPages(ctx, pages, func(page *eks.ListPodIdentityAssociationsOutput) []types.PodIdentityAssociationSummary {
			return page.Associations
		})
		ids := map[snapshot.ServiceAccount]string{}
		for _, summary := range summaries {
			ids[snapshot.NewServiceAccount(aws.ToString(summary.Namespace), aws.ToString(summary.ServiceAccount))] = aws.ToString(summary.AssociationId)
		}
		return ids, err
	})
}

func (r regionReader) association(ctx context.Context, cluster string, serviceAccount snapshot.ServiceAccount) snapshot.Lookup[snapshot.Association] {
	ids, _ := r.associationIDs(ctx, cluster)
	out, err := r.eks.DescribePodIdentityAssociation(ctx, &eks.DescribePodIdentityAssociationInput{ClusterName: &cluster, AssociationId: aws.String(ids[serviceAccount])})
	if err != nil || out.Association == nil {
		return failed[snapshot.Association](err)
	}
	a := out.Association
	return snapshot.Have(snapshot.Association{
		Namespace: aws.ToString(a.Namespace), ServiceAccount: aws.ToString(a.ServiceAccount),
		Role: aws.ToString(a.RoleArn), TargetRole: aws.ToString(a.TargetRoleArn),
		DisableSessionTags: aws.ToBool(a.DisableSessionTags), SessionPolicy: aws.ToString(a.Policy),
	})
}

func (r regionReader) addon(ctx context.Context, cluster, name string) snapshot.Lookup[snapshot.Addon] {
	out, err := r.eks.DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: &cluster, AddonName: &name})
	if err != nil || out.Addon == nil {
		return failed[snapshot.Addon](err)
	}
	return snapshot.Have(snapshot.Addon{
		Version: aws.ToString(out.Addon.AddonVersion), Role: aws.ToString(out.Addon.ServiceAccountRoleArn),
		NoSubnetDiscovery: snapshot.TurnsOffSubnetDiscovery(aws.ToString(out.Addon.ConfigurationValues)),
	})
}

// accessEntry holds the entry's type. The role's ARN must include its path.
func (r regionReader) accessEntry(ctx context.Context, cluster, role string) snapshot.Lookup[string] {
	out, err := r.eks.DescribeAccessEntry(ctx, &eks.DescribeAccessEntryInput{ClusterName: &cluster, PrincipalArn: &role})
	if err != nil || out.AccessEntry == nil {
		return failed[string](err)
	}
	return snapshot.Have(aws.ToString(out.AccessEntry.Type))
}

// accessPolicies leaves out those that are limited to namespaces.
func (r regionReader) accessPolicies(ctx context.Context, cluster, role string) snapshot.Lookup[[]string] {
	pages := eks.NewListAssociatedAccessPoliciesPaginator(r.eks, &eks.ListAssociatedAccessPoliciesInput{ClusterName: &cluster, PrincipalArn: &role})
	policies, err := awsclient.AllPages(ctx, pages, func(page *eks.ListAssociatedAccessPoliciesOutput) []types.AssociatedAccessPolicy {
		return page.AssociatedAccessPolicies
	})
	if err != nil {
		return failed[[]string](err)
	}
	var names []string
	for _, policy := range policies {
		if scope := policy.AccessScope; scope != nil && scope.Type == types.AccessScopeTypeCluster {
			names = append(names, iam.NameOf(aws.ToString(policy.PolicyArn)))
		}
	}
	return snapshot.Have(names)
}
