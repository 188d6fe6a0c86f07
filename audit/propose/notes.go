package propose

import (
	"fmt"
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

// Notes says what the plan leaves open about the installs that were found in the
// account before and after it.
func (r *Result) Notes(live, planned *install.Account) []snapshot.Note {
	installs := slices.Concat(live.Installs, planned.Installs)
	before, after := usedBy(installs, r.Change.Before), usedBy(installs, r.Snapshot.Account(r.Account))
	var messages []string
	for _, w := range r.warnings {
		if _, used := after[w.subject]; used || w.subject == wholeAccount {
			messages = append(messages, w.message)
		}
	}
	for _, in := range planned.Installs {
		if was := live.Install(in.Region, in.Name); was != nil {
			messages = slices.Concat(messages, r.uncheckedInKubernetes(was, in), unreadRoles(planned.Observed, was, in))
		}
	}
	if len(r.unsupported) > 0 {
		messages = append(messages, fmt.Sprintf("The plan's changes to %s were not judged.", joinNames(r.unsupported)))
	}
	reattaches := slices.ContainsFunc(r.Change.Attachments, func(c install.AttachmentChange) bool { return after[c.Role] != nil })
	if len(messages) == 0 && !reattaches && reflect.DeepEqual(before, after) {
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
		used[accessEntrySubject(arn, role)] = cluster.AccessEntries[role]
	}
	for _, serviceAccount := range append([]snapshot.ServiceAccount{snapshot.CNIServiceAccount}, in.ServiceAccounts...) {
		used[associationSubject(arn, serviceAccount)] = cluster.Associations[string(serviceAccount)]
	}
}

// uncheckedInKubernetes tells of the new names that have to reach a service
// account, an EC2NodeClass or a setting, all of which are out of sight.
func (r *Result) uncheckedInKubernetes(live, planned *install.Install) []string {
	var messages []string
	replaces := func(old, successor, follower string) {
		if old != "" && successor != "" && old != successor && !slices.Contains(r.Change.NewlyAssociated, successor) {
			messages = append(messages, fmt.Sprintf("The plan replaces %s with %s. Whether %s follows was not checked.", old, successor, follower))
		}
	}
	replaces(live.Controller.Value, planned.Controller.Value, "the service account")
	if cni := planned.CNIRole; cni.Value == r.Change.Renamed[live.CNIRole.Value] {
		replaces(live.CNIRole.Value, cni.Value, "the service account")
	} else if cni.Source == install.FromIRSA && cni.Value != live.CNIRole.Value {
		messages = append(messages, fmt.Sprintf("The plan creates %s for aws-node. Whether the service account names it was not checked.", cni.Value))
	}
	for _, role := range live.NodeRoles.Value {
		replaces(role, r.Change.Renamed[role], "the EC2NodeClass")
	}
	for _, key := range live.Keys.Value {
		if key.Source == install.FromNodes {
			replaces(key.ARN, r.Change.Renamed[key.ARN], "the EC2NodeClass")
		}
	}
	replaces(live.Queue.Value.ARN, r.Change.Renamed[live.Queue.Value.ARN], "Karpenter's interruption queue setting")

	admitted := planned.ServiceAccounts
	lost := without(live.ServiceAccounts, func(s snapshot.ServiceAccount) bool { return slices.Contains(admitted, s) })
	if len(lost) > 0 && len(admitted) > 0 {
		messages = append(messages, fmt.Sprintf(
			"The plan gives the controller's role of %s to service account %s, and no longer to %s. Whether Karpenter follows was not checked.",
			planned.Name, joinNames(admitted), joinNames(lost)))
	}
	return messages
}

func unreadRoles(account *snapshot.Account, live, planned *install.Install) []string {
	roles := lists.Filter(planned.Roles(), func(arn string) bool { return !account.Roles[arn].Tried() && !slices.Contains(live.Roles(), arn) })
	return lists.Map(roles, func(arn string) string {
		return fmt.Sprintf("The plan gives cluster %s the existing role %s, which was not read.", planned.Name, arn)
	})
}
