package propose

import (
	"reflect"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// warning is a message that is worth showing if an install uses its subject: an
// ARN, wholeAccount, or the result of one of the functions below.
type warning struct{ subject, message string }

// wholeAccount is the subject of a warning that is always shown.
const wholeAccount = ""

func encryptionSubject(region string) string { return region + " encryption" }

func accessEntrySubject(clusterARN, role string) string { return clusterARN + " access entry " + role }

func associationSubject(clusterARN string, serviceAccount snapshot.ServiceAccount) string {
	return clusterARN + " association " + string(serviceAccount)
}

// Notes names the values that the plan leaves unknown, of the installs that were found in
// the account before and after it. They are the reasons for unknown findings.
func (r *Result) Notes(live, planned *install.Account) []snapshot.Note {
	installs := slices.Concat(live.Installs, planned.Installs)
	before, after := usedBy(installs, r.Change.Before), usedBy(installs, r.Snapshot.Account(r.Account))
	var messages []string
	for _, w := range r.warnings {
		if _, used := after[w.subject]; used || w.subject == wholeAccount {
			messages = append(messages, w.message)
		}
	}
	reattaches := slices.ContainsFunc(r.Change.Attachments, func(c install.AttachmentChange) bool { return after[c.Role] != nil })
	doubted := slices.ContainsFunc(planned.Installs, func(in *install.Install) bool { return len(in.Doubts) > 0 })
	if len(messages) == 0 && !reattaches && !doubted && reflect.DeepEqual(before, after) {
		messages = append(messages, "The plan changes no role, policy, access entry or queue that is audited.")
	}

	var notes []snapshot.Note
	seen := map[string]bool{}
	for _, message := range messages {
		if !seen[message] {
			seen[message] = true
			notes = append(notes, snapshot.Note{Account: r.Account, Message: message})
		}
	}
	return notes
}

// usedBy returns, by subject, the account's look-ups that a plan can change and
// the installs depend on. They are only ever compared.
func usedBy(installs []*install.Install, account *snapshot.Account) map[string]any {
	used := map[string]any{}
	for _, in := range installs {
		for _, arn := range in.Roles() {
			role := account.Roles[arn]
			used[arn] = role
			for _, policy := range lists.Names(append([]string{role.Value.Boundary.Value}, role.Value.Attached.Value...)) {
				used[policy] = account.Policies[policy]
			}
		}
		profiles := lists.Map(in.Nodes.Value, func(node *snapshot.Instance) string { return node.Profile })
		for _, arn := range lists.Names(slices.Concat(profiles, in.Profiles.Value)) {
			used[arn] = account.Profiles[arn]
		}
		provider := account.ARN("iam", "", "oidc-provider/"+in.Host.Value.EKS.Value.Issuer)
		used[provider] = account.OIDCProviders[provider]

		if arn, hasQueue := iam.ParseARN(in.Queue.Value.ARN); hasQueue {
			queue := account.Regions[in.Region].Queues[arn.Resource]
			used[in.Queue.Value.ARN] = queue
			for _, rule := range queue.Rules.Value {
				used[rule.ARN] = rule
			}
		}
		encryption := account.Regions[in.Region].Encryption
		used[encryptionSubject(in.Region)] = []any{encryption.DefaultKey, encryption.ByDefault, encryption.AliasTargets}
		for _, key := range in.Keys.Value {
			used[key.ARN] = encryption.Keys[key.ARN]
		}
		if key := in.QueueKey; key != nil {
			used[key.ARN] = encryption.Keys[key.ARN]
		}
		addCluster(used, account, in, in.Region, in.Name)
		addCluster(used, account, in, in.Host.Value.Region, in.Host.Value.Name)
	}
	return used
}

// addCluster adds what an install uses of its own EKS cluster or of its host.
func addCluster(used map[string]any, account *snapshot.Account, in *install.Install, region, name string) {
	if account.Regions[region] == nil || account.Regions[region].EKS[name] == nil {
		return
	}
	cluster, arn := account.Regions[region].EKS[name], clusterARN(account, region, name)
	used[arn] = []any{cluster.ControlPlane, cluster.Addons[snapshot.CNIAddon]}
	for _, role := range in.NodeRoles.Value {
		used[accessEntrySubject(arn, role)] = []any{cluster.AccessEntries[role], cluster.AccessPolicies[role]}
	}
	for _, serviceAccount := range append([]snapshot.ServiceAccount{snapshot.CNIServiceAccount}, in.ServiceAccounts...) {
		used[associationSubject(arn, serviceAccount)] = cluster.Associations[string(serviceAccount)]
	}
}
