package propose

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/kube"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Kubernetes is what manifests and a plan do to the objects of one cluster.
type Kubernetes struct {
	// Applied and Deleted hold the objects. A later one replaces an earlier of its name.
	Applied, Deleted kube.Manifests

	// unknownController and unknownObjects name what the plan changes without showing the
	// result: in the controller's chart, and elsewhere.
	unknownController, unknownObjects []string
	// version is that of the Helm chart that a plan installs, or empty.
	version string
	// releaseCluster and planClusters are the cluster names in a plan's Helm values and
	// in its EKS resources.
	releaseCluster string
	planClusters   []string
}

// Changes reports whether there is anything to apply.
func (k *Kubernetes) Changes() bool {
	return k.Applied.HasKarpenter() || k.Deleted.HasKarpenter() || k.version != ""
}

// AddPlan takes in a plan's manifests and its Helm release of Karpenter.
func (k *Kubernetes) AddPlan(p *Plan) error {
	for _, m := range p.Manifests {
		switch {
		case m.Unknown && karpenter.Mentioned(m.Address+string(m.Before)+string(m.After)):
			k.unknownObjects = append(k.unknownObjects, m.Address)
		case !m.Unknown:
			// The old object may be one that the server has since refused, so its faults do not count.
			_ = k.Deleted.Add(m.Address, m.Before)
			if err := k.Applied.Add(m.Address, m.After); err != nil {
				return err
			}
		}
	}
	for _, release := range p.HelmReleases {
		if mayHoldPools(release.Chart) && (release.ChangesValues || release.Version != "" || release.VersionUnknown) {
			k.unknownObjects = append(k.unknownObjects, release.Address)
		}
		if release.Chart != controllerChart {
			continue
		}
		k.releaseCluster = release.ClusterName
		if _, err := karpenter.ParseVersion(release.Version); err == nil {
			k.version = release.Version
		} else if release.VersionUnknown || release.Version != "" { // a constraint, such as ~1.8
			k.unknownController = append(k.unknownController, "the version of "+release.Address)
		}
		if release.ChangesValues {
			k.unknownController = append(k.unknownController, "the values of "+release.Address)
		}
	}
	k.planClusters = p.clusterNames()
	return nil
}

// AddManifests takes in the user's manifests, after any plan. They stand for what the plan
// does not show, but a pool says nothing of the controller's chart, nor that chart of a pool.
func (k *Kubernetes) AddManifests(objects kube.Objects) {
	k.Applied.Include(objects)
	if len(objects.Deployments) > 0 {
		k.unknownController = nil
	}
	if len(objects.Classes)+len(objects.Pools) > 0 {
		k.unknownObjects = nil
	}
}

// Unknown names what the plan changes, and neither it nor the manifests show.
func (k *Kubernetes) Unknown() []string { return slices.Concat(k.unknownController, k.unknownObjects) }

// Notes says what the change leaves unjudged.
func (k *Kubernetes) Notes() []string {
	var notes []string
	names := slices.Concat(lists.Map(k.Applied.Classes, classRef), lists.Map(k.Applied.Pools, poolRef))
	for ref, same := range lists.GroupBy(names, func(ref snapshot.ObjectRef) snapshot.ObjectRef { return ref }) {
		if len(same) > 1 {
			notes = append(notes, fmt.Sprintf("The manifests hold %s %d times. Only the last was judged, since it replaces the others.", ref, len(same)))
		}
	}
	return lists.Set(notes)
}

// Unserved describes the applied objects whose API version the install's controller does not serve.
func (k *Kubernetes) Unserved(in *install.Install) []string {
	if in == nil || in.IsAutoMode() || in.Version.Source == karpenter.Assumed {
		return nil
	}
	refs := slices.Concat(
		lists.Map(without(k.Applied.Classes, snapshot.NodeClass.IsAutoMode), classRef), lists.Map(without(k.Applied.Pools, snapshot.NodePool.IsAutoMode), poolRef))
	var unserved []string
	for _, object := range lists.Set(lists.Map(refs, snapshot.ObjectRef.String)) {
		if version := k.Applied.Versions[object]; !karpenter.MayServe(in.Version.Stated, version) {
			unserved = append(unserved, fmt.Sprintf("%s is written in %s, which Karpenter %s does not serve; the cluster would refuse it, or the controller ignore it",
				object, version, in.Version.Stated))
		}
	}
	return unserved
}

func classRef(class snapshot.NodeClass) snapshot.ObjectRef { return class.ObjectRef }

func poolRef(pool snapshot.NodePool) snapshot.ObjectRef { return pool.ObjectRef }

// Apply returns s with the change made in one cluster. A list that was not read stays
// Unread, and holds the applied objects alone.
func (k *Kubernetes) Apply(s *snapshot.Snapshot, target Target) *snapshot.Snapshot {
	account := editableCopy(s.Account(target.Account))
	region := account.Regions[target.Region]
	region.Kubernetes = maps.Clone(region.Kubernetes)
	held := region.Kubernetes[target.Cluster]
	objects := &held.Value

	live := objects.Classes.Value
	classes := lists.Map(k.Applied.Classes, func(class snapshot.NodeClass) snapshot.NodeClass { return withStatus(class, live) })
	applyTo(&objects.Classes, classes, k.Deleted.Classes, classRef)
	applyTo(&objects.Pools, k.Applied.Pools, k.Deleted.Pools, poolRef)
	k.applyController(objects, target.namespace)
	if k.Applied.AWSAuth.Found() {
		objects.AWSAuth = k.Applied.AWSAuth
	}
	snapshot.Put(&region.Kubernetes, target.Cluster, held)
	return withAccount(s, account)
}

func applyTo[T any](list *snapshot.Lookup[[]T], applied, deleted []T, refOf func(T) snapshot.ObjectRef) {
	byName := map[string]T{}
	for _, object := range list.Value {
		byName[refOf(object).String()] = object
	}
	for _, object := range deleted {
		delete(byName, refOf(object).String())
	}
	for _, object := range applied {
		byName[refOf(object).String()] = object
	}
	list.Value = lists.Map(lists.Keys(byName), func(name string) T { return byName[name] })
	if list.State == snapshot.Absent && len(applied) > 0 {
		list.State = snapshot.Found
	}
}

// withStatus gives an applied class as much of the live one's status as still holds.
func withStatus(class snapshot.NodeClass, live []snapshot.NodeClass) snapshot.NodeClass {
	old, _ := lists.Find(live, func(other snapshot.NodeClass) bool { return other.ObjectRef == class.ObjectRef })
	keep := func(selection *snapshot.Selection, was snapshot.Selection) {
		if sameJSON(selection.Terms, was.Terms) {
			selection.Resolved = was.Resolved
		}
	}
	keep(&class.Subnets, old.Subnets)
	keep(&class.SecurityGroups, old.SecurityGroups)
	keep(&class.Reservations, old.Reservations)
	if class.DefaultImages == old.DefaultImages && slices.Equal(class.ImageParameters, old.ImageParameters) {
		keep(&class.Images, old.Images)
	}
	if class.Role == old.Role && class.Profile == old.Profile {
		class.ResolvedProfile = old.ResolvedProfile
	}
	if class.Conditions = old.Conditions; !sameJSON(class, old) {
		class.Conditions, class.Proposed = nil, true
	}
	return class
}

// sameJSON compares as a snapshot file would, in which an empty list is no list.
func sameJSON(a, b any) bool {
	x, _ := json.Marshal(a, json.Deterministic(true)) // both were decoded from JSON
	y, _ := json.Marshal(b, json.Deterministic(true))
	return bytes.Equal(x, y)
}

// applyController puts objects without a namespace in the one where Karpenter runs.
func (k *Kubernetes) applyController(objects *snapshot.Kubernetes, namespace string) {
	inNamespace := func(s snapshot.ServiceAccount) snapshot.ServiceAccount {
		return snapshot.NewServiceAccount(cmp.Or(s.Namespace(), namespace), s.Name())
	}
	objects.ServiceAccountRoles, objects.GlobalSettings = maps.Clone(objects.ServiceAccountRoles), maps.Clone(objects.GlobalSettings)
	for name, settings := range k.Applied.GlobalSettings {
		snapshot.Put(&objects.GlobalSettings, cmp.Or(name, namespace), snapshot.Have(settings))
	}
	// With the Deployment out of sight, this stands for what the change shows of it.
	unseen := snapshot.Deployment{Namespace: namespace, Credentials: snapshot.Credentials{Source: snapshot.HiddenCredentials}, Proposed: true}
	for _, name := range lists.Keys(k.Applied.ServiceAccountRoles) {
		serviceAccount := inNamespace(snapshot.ServiceAccount(name))
		snapshot.Put(&objects.ServiceAccountRoles, string(serviceAccount), snapshot.Have(k.Applied.ServiceAccountRoles[name]))
		if karpenter.IsChartServiceAccount(serviceAccount.Name()) {
			// The chart's pod has no credentials but those of its service account.
			unseen.ServiceAccount, unseen.Credentials = serviceAccount, snapshot.Credentials{}
		}
	}

	deployments := slices.Clone(objects.Deployments.Value)
	for _, d := range k.Applied.Deployments {
		d.Namespace, d.ServiceAccount = cmp.Or(d.Namespace, namespace), inNamespace(d.ServiceAccount)
		// A cluster has one controller of its own, so one under a new name takes the old one's place.
		replaces := func(old snapshot.Deployment) bool {
			return (old.Namespace == d.Namespace && old.Name == d.Name) || (!old.UsesKubeconfig && !d.UsesKubeconfig)
		}
		old, _ := lists.Find(deployments, replaces)
		if d.Pods = old.Pods; !sameJSON(d, old) {
			d = rolledOut(d)
		}
		deployments = append(without(deployments, replaces), d)
	}
	if len(deployments) == 0 && (k.version != "" || unseen.ServiceAccount != "") {
		deployments = append(deployments, unseen)
	}
	for i, d := range deployments {
		if k.version != "" && len(k.Applied.Deployments) == 0 && !d.UsesKubeconfig {
			d.ImageTag = k.version
			// A chart that has no ConfigMap puts the name on the Deployment, or refuses to install.
			if version, _ := karpenter.ParseVersion(k.version); !karpenter.ReadsGlobalSettings(version) && d.Settings.ClusterName.State == snapshot.Absent {
				d.Settings.ClusterName = snapshot.Lookup[string]{}
			}
			deployments[i] = rolledOut(d)
		}
	}
	objects.Deployments.Value = deployments
}

// rolledOut returns a changed Deployment, whose pods are still to be made.
func rolledOut(d snapshot.Deployment) snapshot.Deployment {
	d.Proposed, d.Pods = true, snapshot.Missing[[]snapshot.Pod]()
	return d
}
