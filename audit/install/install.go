// Package install works out, from what was read in an account, which Karpenter
// installs it holds: each one's controller, version, queue, node classes and
// pools, with the source of every value. It does no I/O and reads no clock.
//
// Live scans, snapshots, plans and flags all go through Resolver.Resolve. A live
// scan first runs the same code as Resolver.Wanted, to learn what to read.
package install

import (
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Account is an account with the installs that were found in it.
type Account struct {
	Observed *snapshot.Account
	// Settings are those that it was resolved with.
	Settings Settings
	// ListedRegions are those in which every cluster and node was listed.
	ListedRegions []string
	// ClosedRegions are those that an SCP closes to the scanner, and that are no gap.
	ClosedRegions []string
	// UsesOtherAccounts says that an install needs a key of another account.
	UsesOtherAccounts bool
	// Installs are ordered by region and name. A cluster's EKS Auto Mode follows its own Karpenter.
	Installs []*Install
	// Gaps are the failed reads that the installs depend on, and the choices that
	// the observations leave open.
	Gaps  []gap.Gap
	Notes []snapshot.Note
}

// Install returns the install of a cluster, or nil. Of two, it returns Karpenter's own.
func (a *Account) Install(region, name string) *Install {
	in, _ := lists.Find(a.Installs, func(in *Install) bool { return in.Region == region && in.Name == name })
	return in
}

// Counterpart returns the same install as one of the account before or after a change, or nil.
func (a *Account) Counterpart(other *Install) *Install {
	in, _ := lists.Find(a.Installs, func(in *Install) bool {
		return in.Region == other.Region && in.Name == other.Name && in.IsAutoMode() == other.IsAutoMode()
	})
	return in
}

// IsProposed reports whether the account is as a plan or policy file would leave it.
func (a *Account) IsProposed() bool { return a.Settings.Change != nil && a.Settings.Change != noChange }

// Install is one Karpenter with what it manages, or what is left of one.
type Install struct {
	Region string
	// Name is that of the cluster that its nodes join, which need not be on EKS.
	// It is empty for nodes whose tags name no cluster.
	Name string
	// NameSetting is the cluster name that the controller writes in its tags. It
	// differs from Name only with a NameConflict.
	NameSetting   string
	NameConflicts []NameConflict
	// LacksName says that its Deployment sets no cluster name. OtherRegion is the region
	// that the Deployment sets, if that is not the cluster's.
	LacksName   bool
	OtherRegion string
	// OutOfScope is set for a cluster of which only the nodes were read.
	OutOfScope bool

	EKS        snapshot.Lookup[snapshot.ControlPlane]
	Controller Fact[string]
	// ServiceAccounts are those that an association or the trust policy gives the
	// controller's role to. They may hold wildcards.
	ServiceAccounts []snapshot.ServiceAccount
	// Pod is Unread unless Kubernetes or a manifest shows the controller.
	Pod Fact[Pod]
	// Exceptions holds those that the settings confirm or rule out.
	Exceptions map[karpenter.Exception]bool
	Host       Fact[Host]
	Version    Version
	// Settings holds the features that are the same for every class.
	Settings Features
	Queue    Fact[snapshot.Queue]
	// QueueKey is nil unless the queue names a KMS key, other than by an alias of AWS's.
	QueueKey *Key
	// QueueFedBeforeChange says that rules fed its queue before the change being judged.
	QueueFedBeforeChange bool
	// EventPatternsBeforeChange are the patterns of those rules that were enabled.
	EventPatternsBeforeChange []string
	Classes                   []*Class
	Pools                     []*Pool

	// NodeRoles are the roles of its classes and of its running nodes.
	NodeRoles Fact[[]string]
	// PassedRoles are those of NodeRoles that the next launches pass to EC2.
	PassedRoles []string
	// AccessEntries holds the type of each node role's entry.
	AccessEntries map[string]snapshot.Lookup[string]
	// AccessPolicies holds the names of each entry's policies, for EKS Auto Mode alone.
	AccessPolicies map[string]snapshot.Lookup[[]string]
	// KubernetesRead names the kinds of Kubernetes object that could be read.
	KubernetesRead []string
	// AWSAuth holds each node role's row, if the ConfigMap was read and matters.
	AWSAuth map[string]snapshot.Lookup[snapshot.RoleMapping]
	// CNIRole is Absent if the VPC CNI has no role of its own.
	CNIRole  Fact[string]
	CNIAddon snapshot.Lookup[snapshot.Addon]
	// PodIdentityAgent is the state of the host's add-on. It is Skipped unless the
	// controller has an association, and its role was never used.
	PodIdentityAgent snapshot.State
	// Associations holds, by role, the Pod Identity association through which the
	// controller or the CNI has that role.
	Associations map[string]snapshot.Lookup[snapshot.Association]

	Nodes           snapshot.Lookup[[]*snapshot.Instance]
	NodeGroups      []snapshot.Instance
	LaunchTemplates snapshot.Lookup[[]snapshot.LaunchTemplate]
	// Unjoined holds the IDs of nodes that suggest that their pool's nodes cannot join.
	Unjoined map[string]bool
	// Profiles holds the ARNs of the instance profiles that Karpenter made.
	Profiles snapshot.Lookup[[]string]
	// SkippedProfiles are further, unused ones, whose tags were not read because there are so many.
	SkippedProfiles []snapshot.ListedProfile
	// DoubtfulProfiles are those of Profiles that give no class a role.
	DoubtfulProfiles []DoubtfulProfile
	// Subnets, SecurityGroups and Images are all that its nodes or classes use.
	Subnets, SecurityGroups Fact[[]snapshot.Resource]
	Images                  Fact[[]snapshot.Image]
	// CloudTrail says whether the controller's calls could be read.
	CloudTrail snapshot.State
	// CloudTrailCutShort says that the last half hour held more calls than a scan reads.
	CloudTrailCutShort bool
	// Endpoints is Absent if nothing shows in which VPC the controller runs.
	Endpoints        snapshot.Lookup[Endpoints]
	MetadataDefaults snapshot.MetadataDefaults
	// Keys are those of its classes' disks. They are Skipped, and may be incomplete, if
	// the scanner was denied a read that would show them.
	Keys snapshot.Lookup[[]*Key]
	// UsesAWSManagedKey says that a disk is under aws/ebs, which Keys leaves out.
	UsesAWSManagedKey bool
	// FailedLaunches are those that a key may have ended, with no success since.
	FailedLaunches []snapshot.FailedLaunch
	// Unclaimed holds, in order, the IDs of the nodes that no NodeClaim or Machine owns.
	Unclaimed []string
	// MissingClasses holds, by pool, the class that it names and that does not exist.
	MissingClasses map[string]string
	// GrantedQueue is the name of the only queue that its policies name, whatever its settings say.
	GrantedQueue string
	// Refusals holds the newest of each kind of call that AWS denied to the controller.
	Refusals []Refusal

	// StaleReferences and Doubts are what a proposed change leaves open.
	StaleReferences []StaleReference
	Doubts          []Doubt
}

// ProfileCount counts the instance profiles that Karpenter made, skipped ones included.
func (in *Install) ProfileCount() int { return len(in.Profiles.Value) + len(in.SkippedProfiles) }

// Roles returns the roles of its nodes, its controller and its CNI, and those
// that Pod Identity chains through.
func (in *Install) Roles() []string {
	roles := slices.Concat(in.NodeRoles.Value, in.targetRoles(), []string{in.Controller.Value, in.CNIRole.Value})
	for _, association := range in.Associations {
		roles = append(roles, association.Value.Role)
	}
	return lists.Names(roles)
}

// Unread returns the parts that could not be read in full.
func (in *Install) Unread() []gap.Part {
	states := map[gap.Part]snapshot.State{
		gap.CNIRole: in.CNIRole.State, gap.Images: in.Images.State, gap.LaunchTemplates: in.LaunchTemplates.State,
		gap.NodeRoles: in.NodeRoles.State, gap.Nodes: in.Nodes.State, gap.Profiles: in.Profiles.State,
		gap.Queue: in.Queue.State, gap.SecurityGroups: in.SecurityGroups.State, gap.Subnets: in.Subnets.State,
		gap.Keys: in.Keys.State,
	}
	return lists.Filter(lists.Keys(states), func(part gap.Part) bool { return states[part] == snapshot.Unread })
}

// Fact is a conclusion with its source. It is Absent only if every place to look
// was read.
type Fact[T any] struct {
	State  snapshot.State
	Value  T
	Source Source
}

func found[T any](value T, source Source) Fact[T] {
	return Fact[T]{State: snapshot.Found, Value: value, Source: source}
}

// Source says where a conclusion comes from.
type Source string

// The sources. The first six are those of a controller, the strongest first.
const (
	FromFlag           Source = "flag"
	FromKubernetes     Source = "kubernetes"
	FromPodIdentity    Source = "pod-identity"
	FromIRSA           Source = "irsa"
	FromLaunchTemplate Source = "launch-template"
	FromGrants         Source = "grants"

	FromAddon         Source = "add-on"
	FromCloudTrail    Source = "cloudtrail"
	FromDiscoveryTag  Source = "discovery-tag"
	FromEKS           Source = "eks"
	FromImage         Source = "image"
	FromRegionDefault Source = "region-default"
	FromNodes         Source = "nodes"
	FromProfile       Source = "instance-profile"
	FromSubnets       Source = "subnets"
	FromUsualName     Source = "usual-name"
	// FromChange is an object as a manifest or a plan would leave it.
	FromChange Source = "proposed"
	Inferred   Source = "inferred"
	// FromFormat1 is a conclusion that the first release saved without its source.
	FromFormat1 Source = "snapshot"
	Assumed     Source = "assumed"
)

// Host is the cluster in which the controller's pod runs. It is Unread if the
// controller is seen working from a cluster that the scan does not cover.
type Host struct {
	Region, Name string
	EKS          snapshot.Lookup[snapshot.ControlPlane]
}

// NameConflict is a controller that works under the name of a cluster that is not
// its own.
type NameConflict struct {
	// Role is the controller's, Host the cluster that it runs in, and Name the
	// cluster name that it was given.
	Role, Host, Name string
	// OtherRole is the controller of the cluster that has that name, if it has one.
	OtherRole string
	// ByPolicyAlone says that only its policy shows the name, so the policy may have
	// been copied and the name be right.
	ByPolicyAlone bool
}

// Version is the version that an install is judged at.
type Version struct {
	// Running is what the account shows, and Stated what the user gave, or else
	// the same. Judged is the nearest to Stated that karpaudit has data on.
	Running, Stated, Judged karpenter.Range
	Source                  karpenter.Source
	// Era holds the tags of the next launch.
	Era karpenter.Era
	// LeavesProvisioners says that the next launch is the first of a node pool.
	LeavesProvisioners bool
}

// Class is an EC2NodeClass or AWSNodeTemplate.
type Class struct {
	Name string
	// Source is empty if the class was inferred from AWS.
	Source Source
	// ImageParameters are the SSM parameters that it reads, other than AWS's own.
	ImageParameters []string
	// SelectsNo holds the types of resource for which its selectors match nothing. It is
	// empty for a class that no pool uses.
	SelectsNo []Selected
	// Role and Profile are those that its next node gets.
	Role, Profile           Fact[string]
	Tags                    ClassTags
	Images                  Fact[[]snapshot.Image]
	Subnets, SecurityGroups Fact[[]snapshot.Resource]
	// Disks are Unread if nothing shows them, and Assumed if they are another class's.
	Disks Fact[[]snapshot.Disk]
	// Metadata is Unread unless it is known to be newer than that of the class's nodes.
	Metadata Fact[snapshot.Metadata]
	// PublicIP says whether its nodes are launched with a public address.
	PublicIP Fact[bool]
	Features Features
}

// DoubtfulProfile is an instance profile that Karpenter made for a class which
// either cannot launch or has been deleted. Its role is empty, or one that nothing
// else ties to the cluster.
type DoubtfulProfile struct {
	ARN, Class, Role string
}

// ClassTags are the user's own tags on what a class launches.
type ClassTags struct {
	Source Source
	// Requested are the tags that a launch asks for.
	Requested map[string]string
	// Unconfirmed are keys of Requested that were seen only on instances, where
	// another tool may have put them after launch.
	Unconfirmed []string
	// Unknown are keys that a launch may or may not ask for.
	Unknown []string
	// AddedAfterLaunch are keys that every node has and no launch asks for.
	AddedAfterLaunch []string
}

// Pool is a NodePool or Provisioner.
type Pool struct {
	Name  string
	Class *Class
	// NewestNodes holds the newest node of each capacity type, or a stand-in for a type
	// that the pool only allows. It is empty for a pool that only a launch template shows.
	NewestNodes []*snapshot.Instance
	// RecentTypes are the instance types that it launched in the last day.
	RecentTypes []string
	Features    Features
}

// Features holds optional features by name. A missing one is unknown.
type Features map[karpenter.Feature]Fact[bool]

// FeatureState is on, off or unknown.
type FeatureState string

// The states of a feature.
const (
	On      FeatureState = "on"
	Off     FeatureState = "off"
	Unknown FeatureState = "unknown"
)

// State says whether a feature is in use.
func (f Features) State(feature karpenter.Feature) FeatureState {
	switch fact := f[feature]; {
	case fact.State != snapshot.Found:
		return Unknown
	case fact.Value:
		return On
	default:
		return Off
	}
}

// Settings are what the user knows, or proposes, and the account does not show.
type Settings struct {
	// Now is when the account was read.
	Now   time.Time
	Scope snapshot.Scope
	// ReportedClusters narrows the report further than Scope did the reading.
	ReportedClusters []string
	// Versions holds Karpenter's version by cluster name, and under "" for all.
	Versions map[string]karpenter.Range
	// Accounts are all that the scan covers. They are left out while any is being read.
	Accounts []*snapshot.Account
	// ExpectsChange says that a plan or policy file may be judged against what is read.
	// The cluster's OIDC provider is then wanted even if no role trusts it yet.
	ExpectsChange bool
	// EveryProfile asks for the tags of all of Karpenter's instance profiles, however many there are.
	EveryProfile bool
	// Change is nil unless the account is as a plan or policy file would leave it.
	Change *Change
}

// startTime is how long a healthy node may take to join and get its later tags.
const startTime = 3 * time.Minute

// IsStarting reports whether a node is too new for what it lacks to prove anything.
func (s Settings) IsStarting(node *snapshot.Instance) bool {
	return s.Now.Sub(node.LaunchedAt).Abs() < startTime
}
