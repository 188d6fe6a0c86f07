package install

import (
	"fmt"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// observations is the only way to an account's look-ups. One that was never tried
// is noted as wanted, and reads as a failure.
type observations struct {
	account *snapshot.Account
	// planning is set while reads are still coming in.
	planning bool
	wanted   []snapshot.Query
	// roleARNs holds the keys of account.Roles by lower-case name.
	roleARNs map[string]string
}

func newObservations(account *snapshot.Account) observations {
	o := observations{account: account, roleARNs: make(map[string]string, len(account.Roles))}
	for arn, role := range account.Roles {
		if o.isForeign(arn) {
			continue
		}
		// A role that is absent may be on record under several paths.
		name := strings.ToLower(iam.NameOf(arn))
		if other, seen := o.roleARNs[name]; !seen || role.Found() || (!account.Roles[other].Found() && arn < other) {
			o.roleARNs[name] = arn
		}
	}
	return o
}

// checkpoint returns a function that reports whether any observation asked for
// from now on is still to come. A step that would read more if it found nothing
// stops there, rather than want what may prove needless.
func (o *observations) checkpoint() (pending func() bool) {
	before := len(o.wanted)
	return func() bool { return o.planning && len(o.wanted) > before }
}

func observe[T any](o *observations, query snapshot.Query, lookup snapshot.Lookup[T]) snapshot.Lookup[T] {
	if lookup.Tried() {
		return lookup
	}
	o.wanted = append(o.wanted, query)
	lookup.Failures = []snapshot.Failure{{
		Operation: string(query.Kind),
		Error:     strings.TrimSpace("the snapshot does not hold this read "+query.Name) + "; collect it again with the flags of this scan",
	}}
	return lookup
}

// isForeign reports whether a role's ARN lies in another account, where its name
// means another role.
func (o *observations) isForeign(role string) bool {
	arn, ok := iam.ParseARN(role)
	return ok && arn.Account != o.account.ID
}

// roleARN returns the key in account.Roles of a role given by name or ARN.
func (o *observations) roleARN(role string) string {
	if arn, held := o.roleARNs[strings.ToLower(iam.NameOf(role))]; held && !o.isForeign(role) {
		return arn
	}
	return o.account.RoleARN(role)
}

func (o *observations) role(nameOrARN string) snapshot.Lookup[snapshot.Role] {
	arn := o.roleARN(nameOrARN)
	role := o.account.Roles[arn]
	if o.isForeign(arn) && !role.Tried() {
		role.Failures = []snapshot.Failure{{
			Operation: string(snapshot.RoleQuery), Error: fmt.Sprintf("%s is in another account, which needs a scan of its own", arn),
		}}
	}
	return observe(o, snapshot.Query{Kind: snapshot.RoleQuery, Name: arn}, role)
}

// organization is only asked for: the rules read its SCPs, or ask the simulator.
func (o *observations) organization() {
	observe(o, snapshot.Query{Kind: snapshot.OrganizationQuery}, o.account.Organization)
}

func (o *observations) spotRole() snapshot.Lookup[struct{}] {
	return observe(o, snapshot.Query{Kind: snapshot.RoleQuery, Name: snapshot.SpotRoleName}, o.account.SpotRole)
}

func (o *observations) roleList() snapshot.Lookup[[]snapshot.ListedRole] {
	return observe(o, snapshot.Query{Kind: snapshot.RoleListQuery}, o.account.RoleList)
}

func (o *observations) policy(arn string) snapshot.Lookup[snapshot.Policy] {
	return observe(o, snapshot.Query{Kind: snapshot.PolicyQuery, Name: arn}, o.account.Policies[arn])
}

func (o *observations) profileList() snapshot.Lookup[[]snapshot.ListedProfile] {
	return observe(o, snapshot.Query{Kind: snapshot.ProfileListQuery}, o.account.ProfileList)
}

func (o *observations) profile(arn string) snapshot.Lookup[snapshot.InstanceProfile] {
	return observe(o, snapshot.Query{Kind: snapshot.ProfileQuery, Name: arn}, o.account.Profiles[arn])
}

func (o *observations) oidcProvider(issuer string) snapshot.Lookup[snapshot.OIDCProvider] {
	arn := o.account.ARN("iam", "", "oidc-provider/"+issuer)
	return observe(o, snapshot.Query{Kind: snapshot.OIDCProviderQuery, Name: arn}, o.account.OIDCProviders[arn])
}

func (o *observations) nodes(region string) snapshot.Lookup[[]snapshot.Instance] {
	return observe(o, snapshot.Query{Kind: snapshot.InstancesQuery, Region: region, Name: snapshot.KarpenterNodes}, o.account.Regions[region].Nodes)
}

func (o *observations) nodeGroups(region string) snapshot.Lookup[[]snapshot.Instance] {
	return observe(o, snapshot.Query{Kind: snapshot.InstancesQuery, Region: region, Name: snapshot.NodeGroupMembers}, o.account.Regions[region].NodeGroups)
}

func (o *observations) templates(region string) snapshot.Lookup[[]snapshot.LaunchTemplate] {
	return observe(o, snapshot.Query{Kind: snapshot.TemplatesQuery, Region: region}, o.account.Regions[region].LaunchTemplates)
}

func (o *observations) image(region, id string) snapshot.Lookup[snapshot.Image] {
	return observe(o, snapshot.Query{Kind: snapshot.ImageQuery, Region: region, Name: id}, o.account.Regions[region].Images[id])
}

func (o *observations) events(region string) snapshot.Lookup[[]snapshot.Event] {
	return observe(o, snapshot.Query{Kind: snapshot.EventsQuery, Region: region}, o.account.Regions[region].Events)
}

func (o *observations) queue(region, name string) snapshot.Queue {
	queue := o.account.Regions[region].Queues[name]
	queue.ARN = o.account.ARN("sqs", region, name)
	queue.Attributes = observe(o, snapshot.Query{Kind: snapshot.QueueQuery, Region: region, Name: name}, queue.Attributes)
	return queue
}

func (o *observations) clusterNames(region string) snapshot.Lookup[[]string] {
	return observe(o, snapshot.Query{Kind: snapshot.ClusterListQuery, Region: region}, o.account.Regions[region].ClusterNames)
}

// eksCluster gives the look-ups of one EKS cluster.
type eksCluster struct {
	observations *observations
	region, name string
	held         snapshot.EKSCluster
}

func (o *observations) eks(region, name string) eksCluster {
	cluster := eksCluster{observations: o, region: region, name: name}
	if held := o.account.Regions[region].EKS[name]; held != nil {
		cluster.held = *held
	}
	return cluster
}

func (e eksCluster) query(kind snapshot.QueryKind, name string) snapshot.Query {
	return snapshot.Query{Kind: kind, Region: e.region, Cluster: e.name, Name: name}
}

func (e eksCluster) controlPlane() snapshot.Lookup[snapshot.ControlPlane] {
	return observe(e.observations, e.query(snapshot.ControlPlaneQuery, ""), e.held.ControlPlane)
}

func (e eksCluster) accessEntry(role string) snapshot.Lookup[string] {
	return observe(e.observations, e.query(snapshot.AccessEntryQuery, role), e.held.AccessEntries[role])
}

func (e eksCluster) addon(name string) snapshot.Lookup[snapshot.Addon] {
	return observe(e.observations, e.query(snapshot.AddonQuery, name), e.held.Addons[name])
}

// associations returns those of the wanted service accounts. The listing does
// not give their roles, so each costs a call.
func (e eksCluster) associations(wanted func(snapshot.ServiceAccount) bool) snapshot.Lookup[[]snapshot.Association] {
	listing := observe(e.observations, e.query(snapshot.ServiceAccountsQuery, ""), e.held.ServiceAccounts)
	result := snapshot.WithValue[[]snapshot.ServiceAccount, []snapshot.Association](listing, nil)
	for _, serviceAccount := range listing.Value {
		if !wanted(serviceAccount) {
			continue
		}
		name := string(serviceAccount)
		association := observe(e.observations, e.query(snapshot.AssociationQuery, name), e.held.Associations[name])
		if association.Found() {
			result.Value = append(result.Value, association.Value)
		}
		alsoNeeds(&result, association)
	}
	return result
}

// alsoNeeds makes a result Unread if a look-up that it is built from is.
func alsoNeeds[T, U any](result *snapshot.Lookup[T], part snapshot.Lookup[U]) {
	if part.State == snapshot.Unread {
		result.State = snapshot.Unread
		result.Failures = append(result.Failures[:len(result.Failures):len(result.Failures)], part.Failures...)
	}
}
