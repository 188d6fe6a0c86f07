package audit

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// reasonsBySource says why a role was taken for what it is.
var reasonsBySource = map[install.Source]string{
	install.FromFlag:           "--controller-role names it",
	install.FromPodIdentity:    "a Pod Identity association gives it to the pod",
	install.FromIRSA:           "it trusts the pod's service account through the cluster's OIDC issuer",
	install.FromLaunchTemplate: "the cluster's launch templates show it",
	install.FromGrants:         "its policies point to it, and nothing stronger points to another",
	install.FromAddon:          "the add-on names it",
	install.FromCloudTrail:     "CloudTrail shows it in use",
	install.FromNodes:          "running nodes have it",
	install.FromProfile:        "it is in the node class's instance profile",
	install.FromFormat1:        "the snapshot names it",
}

// logRoles says which role was chosen for each part of each install, and why.
func (a *audit) logRoles(s *state) {
	if a.options.Log == nil {
		return
	}
	for _, account := range s.accounts {
		for _, k := range a.resolver.Candidates(account) {
			a.options.Log.Debug("candidate for the controller", "account", account.Observed.ID, "region", k.Region, "cluster", k.Cluster,
				"role", k.Role, "link", k.Source, "serviceAccount", k.ServiceAccount,
				"lastCallAsKarpenter", timeOrUnknown(k.LastCall), "lastUsed", timeOrUnknown(k.LastUsed), "madeNewestTemplate", k.MadeNewestTemplate)
		}
	}
	for _, c := range a.clustersOf(s) {
		in := c.install
		log := a.options.Log.With("account", c.account.Observed.ID, "region", in.Region, "cluster", in.Name)
		logRole(log, "controller role", in.Controller)
		for _, class := range in.Classes {
			logRole(log.With("class", class.Name), "node role", class.Role)
		}
		logRole(log, "VPC CNI role", in.CNIRole)
	}
}

func logRole(log *slog.Logger, part string, role install.Fact[string]) {
	switch role.State {
	case snapshot.Found:
		log.Debug(part, "role", role.Value, "because", cmp.Or(reasonsBySource[role.Source], string(role.Source)))
	case snapshot.Absent:
		log.Debug(part, "role", "none", "because", "every place to look was read")
	default:
		log.Debug(part, "role", "unknown", "because", "not every place to look was read")
	}
}

func timeOrUnknown(t time.Time) slog.Value {
	if t.IsZero() {
		return slog.StringValue("unknown")
	}
	return slog.TimeValue(t)
}
