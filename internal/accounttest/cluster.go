package accounttest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

const (
	// ChartServiceAccount is the one that the Helm chart makes by default.
	ChartServiceAccount = "kube-system:karpenter"
	// UserAgent is that of every controller.
	UserAgent = "aws-sdk-go-v2/1.39.0 karpenter.sh-1.14.1"
)

// Cluster is an EKS cluster with Karpenter, in an account that it embeds.
type Cluster struct {
	*Account
	Name, RegionName string
	Region           *snapshot.Region
	EKS              *snapshot.EKSCluster
	// Controller, NodeRole and Profile are ARNs.
	Controller, NodeRole, Profile string
	// Policy is the document that the controller was given.
	Policy string
	// Subnet, SecurityGroup and Image are IDs, and Queue is a name.
	Issuer, Subnet, SecurityGroup, Image, Queue string
	// number begins the IDs of its nodes and launch templates.
	number string
}

// AddCluster adds a cluster on which no rule fails. Its controller, NAME-karpenter,
// has Pod Identity and was at work minutes ago. Its one pool and class, both named
// default, have two nodes and a launch template. Outside East, the names of its
// roles end in the region's.
func (a *Account) AddCluster(region, name string) *Cluster {
	if a.Regions[region] == nil {
		a.Regions[region] = new(snapshot.Region)
	}
	c := &Cluster{
		Account: a, Name: name, RegionName: region, Region: a.Regions[region], EKS: a.Regions[region].Cluster(name),
		Issuer: "oidc.eks." + region + ".amazonaws.com/id/" + strings.ToUpper(name), number: fmt.Sprintf("%07x", a.nextID()),
		Subnet: "subnet-" + name, SecurityGroup: "sg-" + name, Image: "ami-" + name, Queue: "interruptions-" + name,
	}
	suffix := ""
	if region != East {
		suffix = "-" + region
	}
	c.NodeRole = a.PutRole(name+"-node"+suffix, EC2Trust, nodePolicy)
	c.Policy = strings.NewReplacer(
		"{partition}", a.Partition, "{account}", a.ID, "{region}", region, "{cluster}", name, "{nodeRole}", c.NodeRole, "{queue}", c.Queue,
	).Replace(controllerPolicy)
	c.Controller = a.PutRole(name+"-karpenter"+suffix, PodIdentityTrust, c.Policy)
	c.Profile = c.AddProfile("default", c.NodeRole, 30*Day)
	c.addControlPlane()
	c.Associate(ChartServiceAccount, c.Controller)
	c.PutSubnet(c.Subnet, snapshot.Tags{})
	snapshot.Put(&c.Region.SecurityGroups.ByID, c.SecurityGroup, snapshot.Have(snapshot.Resource{
		ARN: a.ARN("ec2", region, "security-group/"+c.SecurityGroup), VPC: VPC, Tags: snapshot.Tags{},
	}))
	c.PutImage(c.Image)
	c.PutQueue(c.Queue)
	c.AddNode(2 * Day)
	c.AddNode(Day)
	c.AddTemplate(c.Controller, Day)
	c.AddCall(c.Controller, 5*time.Minute)
	a.SetLastUsed(c.Controller, time.Hour)
	return c
}

func (c *Cluster) addControlPlane() {
	c.EKS.ControlPlane = snapshot.Have(snapshot.ControlPlane{
		Issuer: c.Issuer, IPFamily: "ipv4", AuthenticationMode: "API", CreatedAt: Now.Add(-90 * Day),
		VPC: VPC, Subnets: []string{c.Subnet}, SecurityGroup: c.SecurityGroup,
	})
	snapshot.Put(&c.EKS.Addons, snapshot.CNIAddon, snapshot.Have(snapshot.Addon{}))
	snapshot.Put(&c.EKS.Addons, snapshot.AgentAddon, snapshot.Have(snapshot.Addon{}))
	snapshot.Put(&c.EKS.AccessEntries, c.NodeRole, snapshot.Have("EC2_LINUX"))
	snapshot.Put(&c.OIDCProviders, c.ARN("iam", "", "oidc-provider/"+c.Issuer), snapshot.Have(snapshot.OIDCProvider{ClientIDs: []string{"sts.amazonaws.com"}}))
}

// PutSubnet adds or replaces a subnet.
func (c *Cluster) PutSubnet(id string, tags snapshot.Tags) {
	snapshot.Put(&c.Region.Subnets.ByID, id, snapshot.Have(snapshot.Resource{
		ARN: c.ARN("ec2", c.RegionName, "subnet/"+id), VPC: VPC, Zone: c.RegionName + "a", Tags: tags,
	}))
}

// PutImage adds one of Amazon's images, and returns its ID.
func (c *Cluster) PutImage(id string) string {
	snapshot.Put(&c.Region.Images, id, snapshot.Have(snapshot.Image{ID: id, Name: "al2023", Owner: "000000000001", OwnerAlias: "amazon", Public: true}))
	return id
}

// PutQueue adds a queue with rules that feed it every interruption event.
func (c *Cluster) PutQueue(name string) {
	arn := c.ARN("sqs", c.RegionName, name)
	rule := func(source string) snapshot.EventRule {
		return snapshot.EventRule{
			ARN: c.ARN("events", c.RegionName, "rule/"+name+"-"+source), Enabled: true, Pattern: `{"source":["aws.` + source + `"]}`,
			Targets: snapshot.Have([]snapshot.EventTarget{{ID: "queue"}}),
		}
	}
	snapshot.Put(&c.Region.Queues, name, snapshot.Queue{
		ARN: arn, Rules: snapshot.Have([]snapshot.EventRule{rule("ec2"), rule("health")}),
		Attributes: snapshot.Have(snapshot.QueueAttributes{
			Policy: Document(`{"Effect":"Allow","Principal":{"Service":"events.amazonaws.com"},"Action":"sqs:SendMessage","Resource":"` + arn + `"}`),
		}),
	})
}

// LaunchTags returns the tags that the controller asks for in a launch.
func (c *Cluster) LaunchTags() snapshot.Tags {
	return snapshot.Tags{
		karpenter.OwnedTagPrefix + c.Name: karpenter.OwnedValue, karpenter.EKSClusterTag: c.Name,
		karpenter.NodePoolTag: "default", karpenter.NodeClassTag: "default",
	}
}

// AddProfile adds the instance profile that Karpenter makes for a class, and
// returns its ARN.
func (c *Cluster) AddProfile(class, role string, age time.Duration) string {
	tags := c.LaunchTags()
	delete(tags, karpenter.NodePoolTag)
	tags[karpenter.NodeClassTag], tags[karpenter.RegionTag] = class, c.RegionName
	return c.PutProfile(fmt.Sprintf("karpenter/%s/%s/%s/%[2]s_%[4]d", c.RegionName, c.Name, class, c.nextID()), role, age, tags)
}

// AddNode adds a node. The pointer holds until the region's nodes next change.
func (c *Cluster) AddNode(age time.Duration) *snapshot.Instance {
	n := c.nextID()
	node := snapshot.Instance{
		ID: fmt.Sprintf("i-%s%010x", c.number, n), State: "running", LaunchedAt: Now.Add(-age),
		PrivateDNSName: fmt.Sprintf("ip-10-%d-%d-%d.%s.compute.internal", n>>16, n>>8&255, n&255, c.RegionName),
		Type:           "m7g.large", Architecture: "arm64", Zone: c.RegionName + "a", Tenancy: "default",
		Image: c.Image, Subnet: c.Subnet, SecurityGroups: []string{c.SecurityGroup}, Profile: c.Profile,
		Metadata: snapshot.Metadata{Endpoint: "enabled", Tokens: "required", HopLimit: 1}, Tags: c.LaunchTags(),
	}
	node.Tags[karpenter.NameTag], node.Tags[karpenter.NodeClaimTag] = node.PrivateDNSName, fmt.Sprintf("default-%05x", n)
	nodes := &c.Region.Nodes.Value
	*nodes = append(*nodes, node)
	return &(*nodes)[len(*nodes)-1]
}

func (c *Cluster) hasNode(node snapshot.Instance) bool {
	return strings.HasPrefix(node.ID, "i-"+c.number)
}

// Nodes returns the nodes that were added to the cluster, in that order.
func (c *Cluster) Nodes() []*snapshot.Instance {
	var nodes []*snapshot.Instance
	for i, node := range c.Region.Nodes.Value {
		if c.hasNode(node) {
			nodes = append(nodes, &c.Region.Nodes.Value[i])
		}
	}
	return nodes
}

// AddTemplate adds a launch template that a role made, or a user if role is empty.
// The pointer holds until the region's templates next change.
func (c *Cluster) AddTemplate(role string, age time.Duration) *snapshot.LaunchTemplate {
	n, templates := c.nextID(), &c.Region.LaunchTemplates.Value
	*templates = append(*templates, snapshot.LaunchTemplate{
		Resource: snapshot.Resource{ARN: c.ARN("ec2", c.RegionName, fmt.Sprintf("launch-template/lt-%s%010x", c.number, n)), Tags: c.LaunchTags()},
		Name:     fmt.Sprint("karpenter.k8s.aws/", n), Creator: iam.NameOf(role), CreatedAt: Now.Add(-age),
	})
	return &(*templates)[len(*templates)-1]
}

func (c *Cluster) hasTemplate(template snapshot.LaunchTemplate) bool {
	return strings.HasPrefix(iam.NameOf(template.ARN), "lt-"+c.number)
}

// AddCall has CloudTrail show a role calling as Karpenter. The pointer holds until
// the region's events next change.
func (c *Cluster) AddCall(role string, ago time.Duration) *snapshot.Event {
	events := &c.Region.Events.Value
	*events = append(*events, snapshot.Event{Role: role, Action: "ec2:DescribeInstances", At: Now.Add(-ago), UserAgent: UserAgent})
	return &(*events)[len(*events)-1]
}

// Associate gives a role to a service account, written NAMESPACE:NAME, by Pod Identity.
func (c *Cluster) Associate(serviceAccount, role string) {
	namespace, name, _ := strings.Cut(serviceAccount, ":")
	snapshot.Put(&c.EKS.Associations, serviceAccount, snapshot.Have(snapshot.Association{Namespace: namespace, ServiceAccount: name, Role: role}))
}

// EditAssociation changes a service account's association.
func (c *Cluster) EditAssociation(serviceAccount string, change func(*snapshot.Association)) {
	association := c.EKS.Associations[serviceAccount]
	change(&association.Value)
	c.EKS.Associations[serviceAccount] = association
}

// ReplaceInPolicy replaces text, which must be there, in the controller's policy.
func (c *Cluster) ReplaceInPolicy(old, replacement string) {
	if !strings.Contains(c.Policy, old) {
		panic("the controller's policy lacks " + old)
	}
	c.Policy = strings.ReplaceAll(c.Policy, old, replacement)
	c.PutPolicy(iam.NameOf(c.Controller), c.Policy)
}

// AddStatements gives the controller another inline policy.
func (c *Cluster) AddStatements(statements ...string) {
	c.EditRole(c.Controller, func(role *snapshot.Role) {
		inline := &role.Inline.Value
		*inline = append(*inline, snapshot.Policy{Name: fmt.Sprint("extra-", len(*inline)), Document: Document(statements...)})
	})
}

// UseIRSA moves the controller from Pod Identity to IRSA.
func (c *Cluster) UseIRSA() *Cluster {
	c.EditRole(c.Controller, func(role *snapshot.Role) { role.Trust = c.IRSATrust(c.Issuer, ChartServiceAccount) })
	return c.RemoveAssociation()
}

// RemoveAssociation removes the controller's association.
func (c *Cluster) RemoveAssociation() *Cluster {
	delete(c.EKS.Associations, ChartServiceAccount)
	return c
}

// RemoveActivity leaves no sign that the controller's role was ever used.
func (c *Cluster) RemoveActivity() *Cluster {
	c.Region.Events.Value = slices.DeleteFunc(c.Region.Events.Value, func(e snapshot.Event) bool { return e.Role == c.Controller })
	for i, template := range c.Region.LaunchTemplates.Value {
		if c.hasTemplate(template) {
			c.Region.LaunchTemplates.Value[i].Creator = ""
		}
	}
	c.EditRole(c.Controller, func(role *snapshot.Role) { role.LastUsed = time.Time{} })
	return c
}

// RemoveController removes the controller's role, association and activity.
func (c *Cluster) RemoveController() *Cluster {
	delete(c.RemoveActivity().RemoveAssociation().Roles, c.Controller)
	return c
}

// RemoveNodes removes the cluster's nodes.
func (c *Cluster) RemoveNodes() *Cluster {
	c.Region.Nodes.Value = slices.DeleteFunc(c.Region.Nodes.Value, c.hasNode)
	return c
}

// RemoveTemplates removes the cluster's launch templates.
func (c *Cluster) RemoveTemplates() *Cluster {
	c.Region.LaunchTemplates.Value = slices.DeleteFunc(c.Region.LaunchTemplates.Value, c.hasTemplate)
	return c
}

// RemoveResources removes the nodes, templates and first profile that Karpenter made.
func (c *Cluster) RemoveResources() *Cluster {
	delete(c.Profiles, c.Profile)
	return c.RemoveNodes().RemoveTemplates()
}

// RemoveControlPlane deletes the EKS cluster and leaves all else.
func (c *Cluster) RemoveControlPlane() *Cluster {
	delete(c.Region.EKS, c.Name)
	return c
}
