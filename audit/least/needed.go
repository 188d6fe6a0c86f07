package least

import (
	"maps"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// condition holds values by operator and key.
type condition = map[string]map[string][]string

// The prefixes of the condition keys for tags.
const (
	onResource = "aws:ResourceTag/"
	inRequest  = "aws:RequestTag/"
)

// Versions returns those that the policy must serve: the one that is judged and,
// ahead of an upgrade, the one that still runs.
func Versions(in *install.Install) []karpenter.Range {
	if v := in.Version; v.Running.Before(v.Stated) {
		return []karpenter.Range{v.Judged, karpenter.Nearest(v.Running)}
	}
	return []karpenter.Range{in.Version.Judged}
}

// A writer writes the statements that one install needs.
type writer struct {
	*install.Install
	account *snapshot.Account
	today   *iam.Principal
	// calls are those that it may need, with or without a sign that it makes them.
	calls      []karpenter.Call
	eras       []karpenter.Era
	statements []fix.Statement
}

func neededBy(in *install.Install, account *snapshot.Account, today *iam.Principal) []fix.Statement {
	w := &writer{Install: in, account: account, today: today}
	// An idle feature keeps its rights, but gains none that the role lacks today.
	w.calls = lists.Filter(slices.Concat(karpenter.PossibleCalls(Versions(in)...)), func(call karpenter.Call) bool {
		return call.Feature == "" || w.uses(call.Feature) || today.MayAllow(call.Action)
	})
	w.eras = lists.Filter(karpenter.PossibleEras(Versions(in)...), w.mayLaunchIn)

	w.allowReading()
	w.allowLaunching()
	w.allowDeleting()
	w.allowProfiles()
	w.allow("PassNodeRoles", []string{"iam:PassRole"}, lists.Names(slices.Concat(w.NodeRoles.Value, w.PassedRoles)), condition{"StringEquals": {passedToService: ec2Services(account)}})
	if in.Queue.State == snapshot.Found {
		w.allow("ReadInterruptionQueue", w.actionsOn("queue"), []string{in.Queue.Value.ARN}, nil)
	}
	return w.statements
}

func (w *writer) uses(feature karpenter.Feature) bool {
	return w.Settings.State(feature) == install.On ||
		slices.ContainsFunc(w.Classes, func(class *install.Class) bool { return class.Features.State(feature) == install.On }) ||
		slices.ContainsFunc(w.Pools, func(pool *install.Pool) bool { return pool.Features.State(feature) == install.On })
}

// mayLaunchIn leaves out provisioners, or node pools, where nothing shows them and
// the role could not create their launch templates today.
func (w *writer) mayLaunchIn(era karpenter.Era) bool {
	if era.PoolKey == w.Version.Era.PoolKey || slices.Contains(w.poolKeysOfNodes(), era.PoolKey) {
		return true
	}
	return !w.today.Refuses(iam.Request{
		Action: "ec2:CreateLaunchTemplate", Resource: w.ec2("launch-template")[0], Region: w.Region,
		RequestTags: karpenter.Names{Cluster: w.NameSetting, Pool: install.DefaultName, Class: install.DefaultName}.Tags(era.Launch, era.Template),
		UnknownTags: tagKeysOf(w.today, era),
	})
}

// tagKeysOf returns the users' tags that the policies look at, which a class may set.
func tagKeysOf(p *iam.Principal, era karpenter.Era) []string {
	var keys []string
	for _, policy := range identityPolicies(p) {
		keys = append(keys, policy.Policy.TagKeys()...)
	}
	return lists.Filter(keys, func(key string) bool { return karpenter.IsUserTag(key) && era.Launch[key] == "" })
}

func (w *writer) poolKeysOfNodes() []string {
	keys := lists.Map(w.Nodes.Value, func(node *snapshot.Instance) string {
		if key, _ := karpenter.PoolOf(node.Tags); node.Tags[key] != "" {
			return key
		}
		return ""
	})
	return lists.Names(keys)
}

func (w *writer) allowReading() {
	everything := []string{"*"}
	cluster := w.account.ARN("eks", w.Region, "cluster/"+w.NameSetting)
	describing := lists.Filter(w.actionsOn(""), func(action string) bool { return strings.HasPrefix(action, "ec2:Describe") })
	w.allow("DescribeEC2", describing, everything, condition{"StringEquals": {"aws:RequestedRegion": {w.Region}}})
	w.allow("ReadPrices", w.possible("pricing:GetProducts"), everything, nil)
	w.allow("ReadAWSImageParameters", w.possible("ssm:GetParameter"), []string{w.arnIn("", "ssm", "parameter/aws/service/*")}, nil)
	w.allow("DescribeCluster", w.possible("eks:DescribeCluster"), []string{cluster}, nil)
	w.allow("ReadZonalShifts", w.actionsOn("zonal-shift"), everything, condition{"StringEquals": {"arc-zonal-shift:ResourceIdentifier": {cluster}}})
}

func (w *writer) allowLaunching() {
	launching := []string{"ec2:CreateFleet", "ec2:RunInstances"}
	created := w.ec2("fleet", "instance", "launch-template", "network-interface", "spot-instances-request", "volume")

	// Images and snapshots have no account in their ARNs.
	used := []string{w.arnIn("", "ec2", "image/*"), w.arnIn("", "ec2", "snapshot/*")}
	for _, call := range w.calls {
		others := lists.Filter(call.Uses, func(t string) bool { return t != "image" && t != "snapshot" && t != "launch-template" })
		used = append(used, w.ec2(others...)...)
	}
	byPoolKey := lists.GroupBy(w.eras, func(era karpenter.Era) string { return era.PoolKey })
	if byPoolKey[karpenter.ProvisionerTag] != nil {
		// A node template may name a launch template of the user's own, and that a key pair.
		used = append(used, w.ec2("key-pair", "launch-template")...)
	}
	w.allow("LaunchWithExistingResources", launching, used, nil)

	for _, poolKey := range lists.Keys(byPoolKey) {
		eras := byPoolKey[poolKey]
		if byPoolKey[karpenter.ProvisionerTag] == nil {
			w.allow("LaunchFromOwnTemplates", launching, w.ec2("launch-template"), w.owned(poolKey, onResource))
		}
		w.allow("CreateWithOwnTags", append(launching, "ec2:CreateLaunchTemplate"), created, w.launchTags(eras))
		atCreation := w.launchTags(eras)
		atCreation["StringEquals"][createAction] = []string{"CreateFleet", "CreateLaunchTemplate", "RunInstances"}
		w.allow("TagAtCreation", []string{"ec2:CreateTags"}, created, atCreation)
		w.allowTaggingLater(eras)
	}
}

// launchTags demands the tags by which the controller finds its instances again.
func (w *writer) launchTags(eras []karpenter.Era) condition {
	return w.withNameInRequest(w.owned(eras[0].PoolKey, inRequest), eras)
}

// withNameInRequest adds the tag that holds the cluster's name, if every era writes it.
func (w *writer) withNameInRequest(c condition, eras []karpenter.Era) condition {
	if !slices.ContainsFunc(eras, func(era karpenter.Era) bool { return era.Launch[karpenter.EKSClusterTag] == "" }) {
		c["StringEquals"][inRequest+karpenter.EKSClusterTag] = []string{w.NameSetting}
	}
	return c
}

func (w *writer) allowTaggingLater(eras []karpenter.Era) {
	added := map[string]string{}
	for _, era := range eras {
		maps.Copy(added, karpenter.Names{Cluster: w.NameSetting}.Tags(era.Later, era.Adoption))
	}
	if len(added) == 0 {
		return
	}
	c := w.owned(eras[0].PoolKey, onResource)
	c["ForAllValues:StringEquals"] = map[string][]string{"aws:TagKeys": lists.Keys(added)}
	// Otherwise the controller could hand an instance to another cluster.
	names := map[string][]string{}
	for _, key := range karpenter.OwnershipOf(w.NameSetting).NameKeys {
		if _, isAdded := added[key]; isAdded {
			names[inRequest+key] = []string{w.NameSetting}
			c["StringEqualsIfExists"] = names
		}
	}
	w.allow("TagOwnInstances", []string{"ec2:CreateTags"}, w.ec2("instance"), c)
}

func (w *writer) allowDeleting() {
	poolKeys := append(w.poolKeysOfNodes(), lists.Map(w.eras, func(era karpenter.Era) string { return era.PoolKey })...)
	for _, poolKey := range lists.Set(poolKeys) {
		w.allow("DeleteOwnInstancesAndTemplates", []string{"ec2:DeleteLaunchTemplate", "ec2:TerminateInstances"},
			w.ec2("instance", "launch-template"), w.owned(poolKey, onResource))
	}
}

func (w *writer) allowProfiles() {
	profiles := []string{w.account.ARN("iam", "", "instance-profile/*")}
	// A profile is looked up by name before it exists, so no tag can limit this.
	w.allow("ReadProfiles", w.possible("iam:GetInstanceProfile"), profiles, nil)
	w.allow("ListProfiles", w.possible("iam:ListInstanceProfiles"), []string{"*"}, nil)

	owned := func(prefixes ...string) condition {
		c := w.owned(karpenter.NodeClassTag, prefixes...)
		for _, prefix := range prefixes {
			c["StringEquals"][prefix+karpenter.RegionTag] = []string{w.Region}
		}
		return c
	}
	creating := w.possible("iam:CreateInstanceProfile")
	w.allow("CreateProfilesWithOwnTags", creating, profiles, w.withNameInRequest(owned(inRequest), w.eras))
	w.allow("TagOwnProfiles", w.possible("iam:TagInstanceProfile"), profiles, w.withNameInRequest(owned(inRequest, onResource), w.eras))
	changing := w.possible("iam:AddRoleToInstanceProfile", "iam:DeleteInstanceProfile", "iam:RemoveRoleFromInstanceProfile")
	if len(creating) == 0 && len(w.Profiles.Value) == 0 {
		changing = lists.Filter(changing, w.today.MayAllow)
	}
	if slices.ContainsFunc(w.eras, func(era karpenter.Era) bool { return len(era.Profile) > 0 }) {
		w.allow("ChangeOwnProfiles", changing, profiles, owned(onResource))
	}
}

// owned demands the tag that names the cluster, and one that only Karpenter writes.
func (w *writer) owned(markerKey string, prefixes ...string) condition {
	c := condition{"StringEquals": {}, "StringLike": {}}
	for _, prefix := range prefixes {
		c["StringEquals"][prefix+karpenter.OwnedTagPrefix+w.NameSetting] = []string{karpenter.OwnedValue}
		c["StringLike"][prefix+markerKey] = []string{"*"}
	}
	return c
}

// allow adds a statement, unless it would allow nothing.
func (w *writer) allow(sid string, actions, resources []string, c condition) {
	if len(actions) > 0 && len(resources) > 0 {
		w.statements = append(w.statements, fix.Statement{Sid: sid, Effect: "Allow", Action: lists.Set(actions), Resource: lists.Set(resources), Condition: c})
	}
}

// possible returns those of the actions that the install may call.
func (w *writer) possible(actions ...string) []string {
	return lists.Filter(actions, func(action string) bool {
		return slices.ContainsFunc(w.calls, func(call karpenter.Call) bool { return call.Action == action })
	})
}

func (w *writer) actionsOn(target karpenter.Target) []string {
	calls := lists.Filter(w.calls, func(call karpenter.Call) bool { return call.On == target })
	return lists.Map(calls, func(call karpenter.Call) string { return call.Action })
}

// ec2 returns a pattern for each type of resource in the region. The account is left
// open, since subnets and the like may be shared by another.
func (w *writer) ec2(types ...string) []string {
	return lists.Map(types, func(resourceType string) string { return w.arnIn("*", "ec2", resourceType+"/*") })
}

func (w *writer) arnIn(account, service, resource string) string {
	return iam.ARN{Partition: w.account.Partition, Service: service, Region: w.Region, Account: account, Resource: resource}.String()
}
