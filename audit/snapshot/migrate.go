package snapshot

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Migrate returns the snapshot in the current format. Format 1 kept the reasons
// for all that it could not read in one list of gaps, which stays as it is.
func (old *Format1) Migrate() *Snapshot {
	s := &Snapshot{SchemaVersion: SchemaVersion, TakenAt: old.TakenAt, Scope: old.Scope, NotChecked: old.NotChecked}
	s.Scope.ManyAccounts = len(old.Accounts) > 1
	s.Scope.WholeOrganization = s.Scope.ManyAccounts // format 1 does not say how they were chosen
	if old.Accounts != nil {
		s.Accounts = lists.Map(old.Accounts, (*format1Account).migrate)
	}
	for _, g := range old.Gaps {
		g.Kind, g.Affects = gap.Read, format1Affects(g.Operation)
		if g.Operation == "--controller-role" {
			g.Kind, g.Affects = gap.Setting, []gap.Part{gap.Controller}
			g.Cluster = format1TiedCluster(g.Error)
		}
		s.Gaps = append(s.Gaps, g)
	}
	return s
}

// format1Affects knows only the operations that play no part in finding clusters.
func format1Affects(operation string) []gap.Part {
	service, _, _ := strings.Cut(operation, ":")
	switch {
	case operation == "organizations:ListAccounts":
		return []gap.Part{gap.Clusters}
	case service == "organizations", operation == "iam:SimulatePrincipalPolicy":
		return []gap.Part{gap.SCPs}
	case service == "sqs", service == "events":
		return []gap.Part{gap.Queue}
	}
	return nil
}

// format1TiedCluster reads "… is the controller of CLUSTER; name it with this flag".
func format1TiedCluster(message string) string {
	_, rest, _ := strings.Cut(message, " is the controller of ")
	cluster, _, _ := strings.Cut(rest, ";")
	return cluster
}

func (old *format1Account) migrate() *Account {
	if old == nil {
		return nil
	}
	a := &Account{
		ID: old.ID, Name: old.Name, Partition: old.Partition, Organization: reported(old.Organization), Simulations: old.Simulations,
		Roles: eachReported(old.Roles), Policies: eachReported(old.Policies),
		Profiles: eachReported(old.Profiles), OIDCProviders: eachReported(old.OIDCProviders),
		RoleList: Lookup[[]ListedRole]{State: Skipped}, ProfileList: Lookup[[]ListedProfile]{State: Skipped},
		SpotRole: reported(Lookup[struct{}]{State: old.SpotRole}),
		Regions:  map[string]*Region{},
	}
	for _, name := range slices.Concat(old.Regions, lists.Map(old.Clusters, func(c format1Cluster) string { return c.Region })) {
		// Format 1 lists only the regions in which every cluster and node was listed.
		listing := Unknown[[]string]()
		if slices.Contains(old.Regions, name) {
			listing = Have([]string{})
		}
		a.Regions[name] = &Region{
			ClusterNames: listing, Nodes: WithValue[[]string, []Instance](listing, nil),
			NodeGroups: Lookup[[]Instance]{State: Skipped}, LaunchTemplates: Lookup[[]LaunchTemplate]{State: Skipped},
			Events: Lookup[[]Event]{State: Skipped},
		}
	}
	for _, cluster := range old.Clusters {
		cluster.addTo(a.Regions[cluster.Region])
	}
	return a
}

func (c format1Cluster) addTo(region *Region) {
	c.addEKS(region)
	saved := c.Format1Conclusions
	saved.QueueName = Lookup[string]{State: c.Queue.State}
	if queue := c.Queue.Value; c.Queue.Found() {
		parsed, _ := iam.ParseARN(queue.ARN)
		saved.QueueName.Value = parsed.Resource
		Put(&region.Queues, parsed.Resource, Queue{ARN: queue.ARN, Attributes: reported(queue.Attributes), Rules: reported(queue.Rules)})
	}
	role := c.Controller.Value.Role
	if c.Trail.UserAgent != "" {
		saved.Events = append(saved.Events, Event{Role: role, UserAgent: c.Trail.UserAgent})
	}
	for _, refusal := range c.Trail.Refusals {
		saved.Events = append(saved.Events, Event{Role: role, Action: refusal.Action, At: refusal.At, ErrorCode: refusal.Code})
	}
	region.Format1Clusters = append(region.Format1Clusters, saved)
}

func (c format1Cluster) addEKS(region *Region) {
	old, eks := c.EKS.Value, region.Cluster(c.Name)
	if c.EKS.State == Absent {
		eks.ControlPlane = Missing[ControlPlane]()
		return
	}
	eks.ControlPlane = reported(WithValue(c.EKS, old.ControlPlane))
	region.ClusterNames.Value = append(region.ClusterNames.Value, c.Name)
	eks.ServiceAccounts = reported(WithValue(old.Associations, lists.Set(lists.Map(old.Associations.Value, Association.Subject))))
	for _, association := range old.Associations.Value {
		Put(&eks.Associations, string(association.Subject()), Have(association))
	}
	eks.AccessEntries = eachReported(old.AccessEntries)

	addon := reported(Lookup[Addon]{State: old.CNIAddon})
	if _, associated := eks.Associations[string(CNIServiceAccount)]; !associated && !c.CNIRoleByTrust {
		addon.Value.Role = c.CNIRole.Value
	}
	Put(&eks.Addons, CNIAddon, addon)
}

func reported[T any](l Lookup[T]) Lookup[T] {
	l.ReportedElsewhere = l.State == Unread
	return l
}

func eachReported[T any](lookups map[string]Lookup[T]) map[string]Lookup[T] {
	for key, l := range lookups {
		lookups[key] = reported(l)
	}
	return lookups
}
