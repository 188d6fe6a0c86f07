package accounttest

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// ClusterRoleTrust lets EKS assume a role and tag the session.
const ClusterRoleTrust = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"]}]}`

// eksPolicies stand in for those that AWS manages for a cluster role. Like AWS's, they allow
// launches only under the session's tag and with no tag of the user's, and much else besides.
var eksPolicies = map[string]string{
	"AmazonEKSClusterPolicy": Allowing("ec2:ModifyInstanceAttribute", "ec2:DeleteSecurityGroup"),
	"AmazonEKSComputePolicy": Document(
		`{"Effect":"Allow","Action":["ec2:CreateFleet","ec2:RunInstances"],
		"Resource":["arn:*:ec2:*:*:image/*","arn:*:ec2:*:*:subnet/*","arn:*:ec2:*:*:security-group/*","arn:*:ec2:*:*:launch-template/*",
		"arn:*:ec2:*:*:capacity-reservation/*","arn:*:ec2:*:*:placement-group/*"]}`,
		`{"Effect":"Allow","Action":["ec2:CreateFleet","ec2:CreateLaunchTemplate","ec2:RunInstances"],"Resource":"*","Condition":{
		"StringEquals":{"aws:RequestTag/eks:eks-cluster-name":"${aws:PrincipalTag/eks:eks-cluster-name}"},
		"ForAllValues:StringLike":{"aws:TagKeys":["eks:*","kubernetes.io/cluster/*"]}}}`,
		`{"Effect":"Allow","Action":["ec2:CreateTags","iam:PassRole"],"Resource":"*"}`,
		`{"Effect":"Allow","Action":"iam:AddRoleToInstanceProfile","Resource":"arn:*:iam::*:instance-profile/eks*"}`),
}

// AutoMode is the EKS Auto Mode of a cluster, which it embeds.
type AutoMode struct {
	*Cluster
	// ClusterRole, NodeRole and Profile are ARNs.
	ClusterRole, NodeRole, Profile string
}

// TurnOnAutoMode adds an Auto Mode on which no rule fails, with two nodes in the built-in
// pool general-purpose. The cluster's own Karpenter stays.
func (c *Cluster) TurnOnAutoMode() *AutoMode {
	m := &AutoMode{Cluster: c, ClusterRole: c.PutRole(c.Name+"-cluster", ClusterRoleTrust, Allowing("ec2:DescribeTags"))}
	for _, name := range []string{"AmazonEKSClusterPolicy", "AmazonEKSComputePolicy"} {
		arn := "arn:" + c.Partition + ":iam::aws:policy/" + name
		snapshot.Put(&c.Policies, arn, snapshot.Have(snapshot.Policy{Name: name, Document: eksPolicies[name]}))
		c.EditRole(m.ClusterRole, func(role *snapshot.Role) { role.Attached.Value = append(role.Attached.Value, arn) })
	}
	m.NodeRole = c.PutRole(c.Name+"-auto-node", EC2Trust, Allowing("ecr:GetAuthorizationToken", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"))
	m.Profile = c.PutProfile(strings.Join([]string{"eks", c.RegionName, c.Name, "1"}, "-"), m.NodeRole, 30*Day, snapshot.Tags{})
	snapshot.Put(&c.EKS.AccessEntries, m.NodeRole, snapshot.Have("EC2"))
	snapshot.Put(&c.EKS.AccessPolicies, m.NodeRole, snapshot.Have([]string{"AmazonEKSAutoNodePolicy"}))
	plane := &c.EKS.ControlPlane.Value
	plane.AutoMode = true
	plane.AutoModeConfig = snapshot.AutoModeConfig{ClusterRole: m.ClusterRole, BuiltInPools: []string{"general-purpose"}, NodeRole: m.NodeRole}
	m.AddNode("general-purpose", "default", nil)
	m.AddNode("general-purpose", "default", nil)
	return m
}

func (m *AutoMode) launchTags(pool, class string, own snapshot.Tags) snapshot.Tags {
	tags := snapshot.Tags{
		karpenter.OwnedTagPrefix + m.Name: karpenter.OwnedValue, karpenter.EKSClusterTag: m.Name,
		karpenter.AutoModePoolTag: pool, karpenter.AutoModeClassTag: class,
	}
	maps.Copy(tags, own)
	return tags
}

// AddNode adds a node of Auto Mode's that also has the user's tags, and returns its ID.
func (m *AutoMode) AddNode(pool, class string, tags snapshot.Tags) string {
	node := *m.Cluster.AddNode(Day)
	m.Region.Nodes.Value = m.Region.Nodes.Value[:len(m.Region.Nodes.Value)-1]
	node.Profile, node.Tags = m.Profile, m.launchTags(pool, class, tags)
	m.Region.AutoMode.Nodes.Value = append(m.Region.AutoMode.Nodes.Value, node)
	return node.ID
}

// AddTemplate adds a launch template that Auto Mode has just made.
func (m *AutoMode) AddTemplate(pool, class string, tags snapshot.Tags) {
	n, templates := m.nextID(), &m.Region.AutoMode.LaunchTemplates.Value
	*templates = append(*templates, snapshot.LaunchTemplate{
		Resource: snapshot.Resource{ARN: m.ARN("ec2", m.RegionName, fmt.Sprintf("launch-template/lt-%017x", n)), Tags: m.launchTags(pool, class, tags)},
		Name:     fmt.Sprint("eks.amazonaws.com/", n), CreatedAt: Now.Add(-time.Minute),
	})
}

// AddStatements gives the cluster role an inline policy.
func (m *AutoMode) AddStatements(statements ...string) {
	m.EditRole(m.ClusterRole, func(role *snapshot.Role) {
		role.Inline.Value = []snapshot.Policy{{Name: "extra", Document: Document(statements...)}}
	})
}
