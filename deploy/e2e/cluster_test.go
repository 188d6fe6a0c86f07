//go:build e2e

package e2e_test

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
)

// Conditions under which a controller may terminate an instance. In us-east-1
// nodes are named *.ec2.internal, so the second never holds.
const (
	ownNodes = `{"StringEquals": {"aws:ResourceTag/kubernetes.io/cluster/CLUSTER": "owned"}, "StringLike": {"aws:ResourceTag/karpenter.sh/nodepool": "*"}}`
	byName   = `{"StringLike": {"ec2:ResourceTag/Name": "*compute.internal"}}`
)

// createCluster sets up Karpenter 1.x with IRSA, and returns its nodes' IDs in order.
func (c *cloud) createCluster(name, terminateIf string) []string {
	ctx, roles := c.t.Context(), iam.NewFromConfig(c.config)

	issuer := new(c.createControlPlane(name))
	provider := must(roles.CreateOpenIDConnectProvider(ctx, &iam.CreateOpenIDConnectProviderInput{
		Url: issuer, ClientIDList: []string{"sts.amazonaws.com"},
	})).OpenIDConnectProviderArn
	must(roles.CreateRole(ctx, &iam.CreateRoleInput{RoleName: new(name + "-controller"), AssumeRolePolicyDocument: new(fmt.Sprintf(
		`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRoleWithWebIdentity", "Principal": {"Federated": %q},
		"Condition": {"StringEquals": {"%s:sub": "system:serviceaccount:kube-system:karpenter"}}}]}`,
		*provider, strings.TrimPrefix(*issuer, "https://")))}))
	c.setControllerPolicy(name, terminateIf)

	c.createNodeRole(name + "-node")

	nodes := []string{c.launchNode(name, 17), c.launchNode(name, 18)}
	slices.Sort(nodes)
	return nodes
}

// createNodeRole also makes an instance profile of the same name.
func (c *cloud) createNodeRole(name string) {
	ctx, roles, node := c.t.Context(), iam.NewFromConfig(c.config), &name
	must(roles.CreateRole(ctx, &iam.CreateRoleInput{RoleName: node, AssumeRolePolicyDocument: trusts("ec2")}))
	must(roles.PutRolePolicy(ctx, &iam.PutRolePolicyInput{
		RoleName: node, PolicyName: new("node"), PolicyDocument: new(string(must(os.ReadFile("testdata/node.json")))),
	}))
	must(roles.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: node}))
	must(roles.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: node, RoleName: node}))
}

// createControlPlane returns the new cluster's OIDC issuer.
func (c *cloud) createControlPlane(name string) string {
	ctx, clusters := c.t.Context(), eks.NewFromConfig(c.config)
	must(clusters.CreateCluster(ctx, &eks.CreateClusterInput{
		Name: &name, RoleArn: new("arn:aws:iam::" + account + ":role/eks"), ResourcesVpcConfig: &ekstypes.VpcConfigRequest{},
	}))
	return *must(clusters.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})).Cluster.Identity.Oidc.Issuer
}

func trusts(service string) *string {
	return new(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "` + service + `.amazonaws.com"}}]}`)
}

func controllerPolicy(cluster, terminateIf string) string {
	policy := strings.NewReplacer("OWN_NODES", ownNodes, "TERMINATE_IF", terminateIf).Replace(string(must(os.ReadFile("testdata/controller.json.in"))))
	return strings.ReplaceAll(policy, "CLUSTER", cluster)
}

func (c *cloud) setControllerPolicy(cluster, terminateIf string) {
	must(iam.NewFromConfig(c.config).PutRolePolicy(c.t.Context(), &iam.PutRolePolicyInput{
		RoleName: new(cluster + "-controller"), PolicyName: new("karpenter"), PolicyDocument: new(controllerPolicy(cluster, terminateIf)),
	}))
}

func (c *cloud) launchNode(cluster string, host int) string {
	ctx, client := c.t.Context(), ec2.NewFromConfig(c.config)
	var tags []ec2types.Tag
	for key, value := range map[string]string{
		"kubernetes.io/cluster/" + cluster: "owned",
		"eks:eks-cluster-name":             cluster,
		"karpenter.sh/nodepool":            "default",
		"karpenter.sh/nodeclaim":           fmt.Sprint("default-", host),
		"karpenter.k8s.aws/ec2nodeclass":   "default",
		"Name":                             fmt.Sprintf("ip-10-0-1-%d.ec2.internal", host),
	} {
		tags = append(tags, ec2types.Tag{Key: &key, Value: &value})
	}
	return *must(client.RunInstances(ctx, &ec2.RunInstancesInput{
		ImageId:  must(client.RegisterImage(ctx, &ec2.RegisterImageInput{Name: new(fmt.Sprint(cluster, host))})).ImageId,
		MinCount: new(int32(1)), MaxCount: new(int32(1)),
		IamInstanceProfile: &ec2types.IamInstanceProfileSpecification{Name: new(cluster + "-node")},
		TagSpecifications:  []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeInstance, Tags: tags}},
	})).Instances[0].InstanceId
}
