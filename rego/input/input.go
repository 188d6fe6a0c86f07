// Package input turns an install into the document that rules see.
// It describes; it never decides what is a finding.
package input

import (
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Input is what a rule sees of one cluster.
type Input struct {
	// Now is when AWS was read.
	Now       time.Time `json:"now"`
	Account   Account   `json:"account"`
	Cluster   Cluster   `json:"cluster"`
	Karpenter Karpenter `json:"karpenter"`
	// Controller is left out if no controller role was found.
	Controller *access.Principal `json:"controller,omitzero"`
	// NodeRoles are the roles that nodes run with.
	NodeRoles []access.Principal `json:"node_roles"`
	// CNIRole is left out unless kube-system:aws-node has a role of its own.
	CNIRole *access.Principal `json:"cni_role,omitzero"`
	// Hypothetical holds resources that do not exist.
	Hypothetical Hypothetical `json:"hypothetical"`
	// Proposed says that the policies are those of a plan or file, not the live ones.
	Proposed bool `json:"proposed"`
	// Change is left out unless a proposed change is being judged.
	Change *Change `json:"change,omitzero"`
	// Plan is left out unless a Terraform plan is being judged.
	Plan *Plan `json:"plan,omitzero"`
}

// State is found, absent or unread.
type State = access.State

func stateOf(s snapshot.State) State {
	if s == snapshot.Unread || s == snapshot.Skipped {
		return "unread"
	}
	return State(s)
}

// Account is the AWS account that the cluster is in.
type Account struct {
	ID        string `json:"id"`
	Partition string `json:"partition"`
	// IAMRegion is the aws:RequestedRegion of calls to IAM.
	IAMRegion string `json:"iam_region"`
	// Organization is the organization's ID, or empty.
	Organization string `json:"organization"`
	// SpotRole says whether AWSServiceRoleForEC2Spot exists.
	SpotRole State `json:"spot_role"`
	// ProfileCount is how many instance profiles it has, and ProfileQuota how many it
	// may have. Each is 0 if it was not read.
	ProfileCount int `json:"profile_count"`
	ProfileQuota int `json:"profile_quota"`
	// OIDCProviders holds those that were looked up, by ARN.
	OIDCProviders map[string]OIDCProvider `json:"oidc_providers"`
	// Regions are those that were scanned.
	Regions []string `json:"regions"`
	// Clusters holds every install in the account, this one too.
	Clusters []Peer `json:"clusters"`
	// Nodes holds the nodes of every cluster in the account, this one too.
	Nodes []Neighbour `json:"nodes"`
}

// OIDCProvider is an IAM OpenID Connect provider.
type OIDCProvider struct {
	State     State    `json:"state"`
	ClientIDs []string `json:"client_ids"`
}

// Neighbour is a node as other clusters see it.
type Neighbour struct {
	Resource
	// Cluster is the name of its cluster, which is in its region.
	Cluster string `json:"cluster"`
}

// Karpenter is the version that the cluster is judged at.
type Karpenter struct {
	Version string           `json:"version"`
	Source  karpenter.Source `json:"source"`
	// JudgedAs differs from Version if that is outside karpaudit's data.
	JudgedAs string `json:"judged_as"`
	// Upgrade says that Version is newer than what the cluster is seen to run.
	Upgrade bool `json:"upgrade"`
	// LeavesProvisioners says that the next launch is the first of a node pool.
	LeavesProvisioners bool `json:"leaves_provisioners"`
	// ProfilePath is what the paths of its profiles start with, after the first slash.
	ProfilePath string `json:"profile_path"`
	// PoolKey is the tag that names the node pool or provisioner of its next nodes.
	PoolKey string `json:"pool_key"`
	// LaterCalls are those that a later version makes, if Version is only a lower bound.
	LaterCalls []karpenter.LaterCall `json:"later_calls"`
	karpenter.Release
}

// Resource is something that a request can name.
type Resource struct {
	// ID is what a check lists under resources. It is empty for a hypothetical one.
	ID     string `json:"id"`
	ARN    string `json:"arn"`
	Region string `json:"region"`
	// Count is how many live resources this one stands for. Built-in rules see
	// nodes that no policy can tell apart as one; naming it names them all.
	Count int               `json:"count"`
	Tags  map[string]string `json:"tags"`
	// TagsUnread says that Tags could not be read.
	TagsUnread bool `json:"tags_unread"`
	// UnknownTags are keys that a hypothetical resource may or may not get.
	UnknownTags []string `json:"unknown_tags"`
	// Context holds the resource's other condition keys, such as ec2:InstanceType.
	Context iam.Context `json:"context"`
}

// Target returns the request as made on this resource.
func (r *Resource) Target(request iam.Request) iam.Request {
	request.Resource, request.Region, request.Context = r.ARN, r.Region, r.Context
	request.ResourceTags, request.ResourceTagsUnread, request.UnknownTags = r.Tags, r.TagsUnread, r.UnknownTags
	return request
}

// Hypothetical holds what Karpenter would create next, and what it must not touch.
type Hypothetical struct {
	// Launches holds the next launch of each pool, for each capacity type that it
	// runs, and of each idle class. Built-in rules see alike ones as one.
	Launches []Launch `json:"launches"`
	// OtherClusterNodes are the nodes of a differently named cluster in this
	// region whose pools have the same names, before and after they join.
	OtherClusterNodes []Resource `json:"other_cluster_nodes"`
}

// Launch is what a pool's next launch creates.
type Launch struct {
	// Pool is one of Pools or, for a class that no pool is seen to use, a stand-in.
	Pool string `json:"pool"`
	// Pools are all whose next launch is like this one.
	Pools []string `json:"pools"`
	// Classes are the node classes of those launches, where Kubernetes or a manifest shows them.
	Classes []string `json:"classes"`
	// Tags are those that the launch asks for.
	Tags map[string]string `json:"tags"`
	// UnconfirmedTags are keys of Tags that another tool may add after launch instead.
	UnconfirmedTags []string `json:"unconfirmed_tags"`
	// UnknownTags are keys that the launch may or may not ask for.
	UnknownTags []string `json:"unknown_tags"`
	// TagsGuessed says that no node or launch template shows the class's tags.
	TagsGuessed bool `json:"tags_guessed"`
	// Features holds on, off or unknown for each optional feature.
	Features Features `json:"features"`
	// These hold the IDs of those of the cluster's that the launch uses.
	Subnets        []string `json:"subnets"`
	SecurityGroups []string `json:"security_groups"`
	Images         []string `json:"images"`

	// InstanceTypes are those that the pools launched in the last day. It is empty
	// where SCPs are unread, since each would cost a call to AWS's simulator.
	InstanceTypes []string `json:"instance_types"`
	// These hold the condition keys of each disk and of the network interface.
	Volumes          []iam.Context `json:"volumes"`
	NetworkInterface iam.Context   `json:"network_interface"`

	Node     Node     `json:"node"`
	Template Resource `json:"template"`
	// Profile is left out if the version makes none.
	Profile *Resource `json:"profile,omitzero"`
}

// Plan is what a Terraform plan does to the attachments of the cluster's roles.
type Plan struct {
	Attachments []Attachment `json:"attachments"`
}

// Attachment is a managed policy that a plan attaches or detaches.
type Attachment struct {
	install.AttachmentChange
	// PolicyState says whether the policy exists once the plan is applied.
	PolicyState State `json:"policy_state"`
}

// Principals returns every role in the input.
func (in Input) Principals() []access.Principal {
	principals := slices.Clone(in.NodeRoles)
	for _, p := range []*access.Principal{in.Controller, in.CNIRole} {
		if p != nil {
			principals = append(principals, *p)
		}
	}
	return principals
}

// PolicyErrors returns an error for each of the input's policies that cannot be parsed.
func (in Input) PolicyErrors(parser *access.Parser) []error {
	var errs []error
	for _, p := range in.Principals() {
		errs = slices.Concat(errs, parser.Errors(p.Name, p.Layers...), parser.Errors(p.Name, p.Trust))
		for _, endpoint := range p.Endpoints {
			errs = append(errs, parser.Errors("the VPC", endpoint.Layer)...)
		}
		if via := p.PodIdentity.ViaSession; via != nil {
			errs = slices.Concat(errs, parser.Errors(via.Name, via.Layers...), parser.Errors(via.Name, p.PodIdentity.ViaTrust))
		}
	}
	for _, key := range in.Cluster.Keys {
		errs = append(errs, parser.Errors(key.ARN, key.Policy)...)
	}
	if queue := in.Cluster.Queue; queue != nil {
		errs = append(errs, parser.Errors(queue.ARN, queue.Policy)...)
		if key := queue.Key; key != nil {
			errs = append(errs, parser.Errors(key.ARN, key.Policy)...)
		}
		for _, role := range queue.targetRoles() {
			errs = slices.Concat(errs, parser.Errors(role.Name, role.Layers...), parser.Errors(role.Name, role.Trust))
		}
	}
	return errs
}
