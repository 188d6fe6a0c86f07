package collect

import (
	"cmp"
	"context"
	"fmt"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// fetch makes the calls that answer a batch of queries, and returns a function that
// records the outcome.
func (a *accountReader) fetch(ctx context.Context, batch []snapshot.Query) func(*snapshot.Account) {
	query := batch[0]
	switch {
	case query.Region == "":
		return a.fetchGlobal(ctx, query)
	case query.Kind == snapshot.KubernetesQuery:
		objects := a.region(query.Region).kubernetes(ctx, query.Cluster)
		return func(account *snapshot.Account) {
			snapshot.Put(&account.Regions[query.Region].Kubernetes, query.Cluster, objects)
		}
	case query.Cluster != "":
		record := a.region(query.Region).fetchEKS(ctx, query)
		return func(account *snapshot.Account) { record(account.Regions[query.Region].Cluster(query.Cluster)) }
	case query.IsAboutEncryption():
		record := a.region(query.Region).fetchEncryption(ctx, query)
		return func(account *snapshot.Account) { record(&account.Regions[query.Region].Encryption) }
	default:
		record := a.region(query.Region).fetch(ctx, query.Kind, namesIn(batch))
		return func(account *snapshot.Account) { record(account.Regions[query.Region]) }
	}
}

func (a *accountReader) fetchGlobal(ctx context.Context, query snapshot.Query) func(*snapshot.Account) {
	switch name := query.Name; query.Kind {
	case snapshot.OrganizationQuery:
		membership := a.collector.membership(ctx, a.id, a.cfg)
		return func(account *snapshot.Account) { account.Organization = membership }
	case snapshot.TagPolicyQuery:
		policy := a.tagPolicy(ctx)
		return func(account *snapshot.Account) { account.TagPolicy = policy }
	case snapshot.RoleListQuery:
		roles := listing(a.listRoles(ctx))
		return func(account *snapshot.Account) { account.RoleList = roles }
	case snapshot.RoleQuery:
		if name == snapshot.SpotRoleName {
			role := a.getRole(ctx, name)
			return func(account *snapshot.Account) { account.SpotRole = snapshot.WithValue(role.Lookup, struct{}{}) }
		}
		role := a.role(ctx, iam.NameOf(name))
		return func(account *snapshot.Account) { snapshot.Put(&account.Roles, cmp.Or(role.arn, name), role.Lookup) }
	case snapshot.PolicyQuery:
		policy := a.policy(ctx, name)
		return func(account *snapshot.Account) { snapshot.Put(&account.Policies, name, policy) }
	case snapshot.ProfileListQuery:
		profiles := listing(a.listProfiles(ctx))
		return func(account *snapshot.Account) { account.ProfileList = profiles }
	case snapshot.ProfileQuery:
		profile := a.profile(ctx, name)
		return func(account *snapshot.Account) { snapshot.Put(&account.Profiles, name, profile) }
	case snapshot.ProfileQuotaQuery:
		quota := a.profileQuota(ctx)
		return func(account *snapshot.Account) { account.ProfileQuota = quota }
	case snapshot.OIDCProviderQuery:
		provider := a.oidcProvider(ctx, name)
		return func(account *snapshot.Account) { snapshot.Put(&account.OIDCProviders, name, provider) }
	}
	panic(unknownQuery(query.Kind))
}

func (r regionReader) fetch(ctx context.Context, kind snapshot.QueryKind, names []string) func(*snapshot.Region) {
	switch kind {
	case snapshot.InstancesQuery:
		if names[0] == snapshot.NodeGroupMembers {
			members := listing(r.sampleNodeGroups(ctx))
			return func(region *snapshot.Region) { region.NodeGroups = members }
		}
		if names[0] == snapshot.OfAutoMode {
			nodes := listing(r.listNodes(ctx, autoMode))
			return func(region *snapshot.Region) { region.AutoMode.Nodes = nodes }
		}
		nodes := listing(r.listNodes(ctx, ownController))
		r.account.collector.progress("listed the nodes of %s in account %s", r.cfg.Region, r.account.id)
		return func(region *snapshot.Region) { region.Nodes = nodes }
	case snapshot.TemplatesQuery:
		if names[0] == snapshot.OfAutoMode {
			templates := listing(r.listTemplates(ctx, autoMode))
			return func(region *snapshot.Region) { region.AutoMode.LaunchTemplates = templates }
		}
		templates := listing(r.listTemplates(ctx, ownController))
		return func(region *snapshot.Region) { region.LaunchTemplates = templates }
	case snapshot.TemplateDataQuery:
		return r.readTemplateData(ctx, names)
	case snapshot.VolumesQuery:
		disks, err := r.listDisks(ctx, names)
		return func(region *snapshot.Region) { putByID(&region.Volumes, names, disks, err) }
	case snapshot.SubnetQuery, snapshot.SecurityGroupQuery:
		return r.network(kind).read(ctx, names)
	case snapshot.ImageQuery:
		images, err := r.listImages(ctx, names)
		return func(region *snapshot.Region) {
			putByID(&region.Images, names, indexBy(images, func(image snapshot.Image) string { return image.ID }), err)
		}
	case snapshot.EndpointsQuery:
		endpoints := listing(r.listEndpoints(ctx, names[0]))
		return func(region *snapshot.Region) { snapshot.Put(&region.Endpoints, names[0], endpoints) }
	case snapshot.MetadataDefaultsQuery:
		defaults := r.metadataDefaults(ctx)
		return func(region *snapshot.Region) { region.MetadataDefaults = defaults }
	case snapshot.ClusterListQuery:
		clusters := listing(r.listEKSClusters(ctx))
		return func(region *snapshot.Region) { region.ClusterNames = clusters }
	case snapshot.QueueQuery:
		queue := r.queue(ctx, names[0])
		return func(region *snapshot.Region) { snapshot.Put(&region.Queues, names[0], queue) }
	case snapshot.EventsQuery:
		if role := names[0]; role != "" {
			events := listing(r.roleEvents(ctx, role))
			return func(region *snapshot.Region) { snapshot.Put(&region.RoleEvents, role, events) }
		}
		events := listing(r.events(ctx))
		return func(region *snapshot.Region) { region.Events = events }
	}
	panic(unknownQuery(kind))
}

func (r regionReader) fetchEKS(ctx context.Context, query snapshot.Query) func(*snapshot.EKSCluster) {
	switch name := query.Name; query.Kind {
	case snapshot.ControlPlaneQuery:
		plane := r.controlPlane(ctx, query.Cluster)
		return func(cluster *snapshot.EKSCluster) { cluster.ControlPlane = plane }
	case snapshot.ServiceAccountsQuery:
		ids, err := r.associationIDs(ctx, query.Cluster)
		return func(cluster *snapshot.EKSCluster) { cluster.ServiceAccounts = listing(lists.Keys(ids), err) }
	case snapshot.AssociationQuery:
		association := r.association(ctx, query.Cluster, snapshot.ServiceAccount(name))
		return func(cluster *snapshot.EKSCluster) { snapshot.Put(&cluster.Associations, name, association) }
	case snapshot.AccessEntryQuery:
		entry := r.accessEntry(ctx, query.Cluster, name)
		return func(cluster *snapshot.EKSCluster) { snapshot.Put(&cluster.AccessEntries, name, entry) }
	case snapshot.AccessPoliciesQuery:
		policies := r.accessPolicies(ctx, query.Cluster, name)
		return func(cluster *snapshot.EKSCluster) { snapshot.Put(&cluster.AccessPolicies, name, policies) }
	case snapshot.AddonQuery:
		addon := r.addon(ctx, query.Cluster, name)
		return func(cluster *snapshot.EKSCluster) { snapshot.Put(&cluster.Addons, name, addon) }
	}
	panic(unknownQuery(query.Kind))
}

func unknownQuery(kind snapshot.QueryKind) string {
	return fmt.Sprintf("package collect has no reader for the query %s", kind)
}
