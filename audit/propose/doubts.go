package propose

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

const (
	notApplied = "changes, and Karpenter may depend on it. What it manages was judged as it is now."
	reviewIt   = "Review the change, and waive this finding if it is harmless."
)

// doubt records that what r does to a subject cannot be told. The message follows r's address.
func (a *applier) doubt(r *tfplan.Resource, subject, message, remedy string) {
	a.doubtAt(r.Address, subject, message, remedy)
}

func (a *applier) doubtAt(address, subject, message, remedy string) {
	a.change.Doubts = append(a.change.Doubts, doubtAbout(address, subject, message, remedy))
}

func doubtAbout(address, subject, message, remedy string) install.Doubt {
	return install.Doubt{Subject: subject, Cause: address, Message: address + " " + message, Remedy: remedy}
}

// doubtUnsupported covers the resources of this account whose values are not read.
func (a *applier) doubtUnsupported() {
	for _, r := range a.plan.Unsupported {
		if !r.IsOrganizationPolicy() && a.accountOf(r) == a.account.ID {
			a.doubt(r, wholeAccount, notApplied, reviewIt+" For a stack, judge its template with --policy ROLE=FILE.")
		}
	}
}

// doubtKey covers replica and external keys.
func (a *applier) doubtKey(r *tfplan.Resource) {
	if arn := r.Before.TextOf("arn"); arn != "" {
		a.doubt(r, arn, notApplied, reviewIt)
	}
}

// doubtImage covers an AMI, and a parameter that names one. A node class may select another in its place.
func (a *applier) doubtImage(r *tfplan.Resource) {
	if id := cmp.Or(r.Before.TextOf("id"), r.Before.TextOf("arn")); id != "" {
		a.doubt(r, id, "is destroyed, and Karpenter launches with it.", "Check that every node class will still select an AMI, then waive this finding.")
	}
}

// doubtAgents comes after the handlers, since the plan may also move a pod off Pod Identity.
func (a *applier) doubtAgents(removedAddons []*tfplan.Resource) {
	for _, r := range removedAddons {
		if r.Before.TextOf("addon_name") != snapshot.AgentAddon {
			continue
		}
		cluster := a.cluster(r, r.Before.TextOf("cluster_name"))
		if cluster == nil {
			continue
		}
		for _, association := range cluster.Associations {
			if role := association.Value.ActingRole(); role != "" {
				a.doubt(r, role, "removes the Pod Identity agent of "+cluster.name+". Unless one is installed in another way, no association gives credentials.",
					"Set preserve = true and apply that first, or waive this finding if another agent takes over.")
			}
		}
	}
}

// OrganizationDoubts are the plan's changes to policies that may bind an account. They
// reach beyond the account that the plan is for. A nil plan has none.
func (p *Plan) OrganizationDoubts(account *snapshot.Account) []install.Doubt {
	organization := account.Organization
	if p == nil || organization.State == snapshot.Absent || organization.Value.ManagementAccount == account.ID || organization.Value.SCPs.State == snapshot.Skipped {
		return nil
	}
	var doubts []install.Doubt
	for _, r := range lists.Filter(p.Unsupported, (*tfplan.Resource).IsOrganizationPolicy) {
		switch r.MovedAccount {
		case "":
			doubts = append(doubts, doubtAbout(r.Address, wholeAccount, "changes a policy of the organization, which was judged as it is now.",
				"Attach the policy to a test account first, and scan that."))
		case account.ID:
			doubts = append(doubts, doubtAbout(r.Address, wholeAccount, "moves the account to another organizational unit, whose policies were not judged.",
				"Move a test account there first, and scan that."))
		}
	}
	return doubts
}

// identities holds, by type, the attributes that make two resources one and the same
// thing to AWS. Attachments are left to plan-may-detach-policy.
var identities = map[string][]string{
	tfplan.Role:            {"name"},
	tfplan.Policy:          {"name"},
	tfplan.InlinePolicy:    {"role", "name"},
	tfplan.InstanceProfile: {"name"},
	tfplan.AccessEntry:     {"cluster_name", "principal_arn"},
	tfplan.AccessPolicy:    {"cluster_name", "principal_arn", "policy_arn"},
	tfplan.Association:     {"cluster_name", "namespace", "service_account"},
	tfplan.Queue:           {"name"},
	tfplan.QueuePolicy:     {"queue_url"},
	tfplan.EventTarget:     {"rule", "target_id"},
}

// doubtRaces finds what is destroyed at one address and created at another. Terraform
// does both at once, so the create may fail as a duplicate or be undone.
func (a *applier) doubtRaces(resources []*tfplan.Resource) {
	identity := func(r *tfplan.Resource, attributes tfplan.Value) string {
		values := lists.Map(identities[r.Type], attributes.TextOf)
		if len(values) == 0 || len(lists.Filter(values, is(""))) > 0 {
			return ""
		}
		return fmt.Sprintf("%q", append(values, r.Type, regionalOnly(r, a.regionOf(r))))
	}
	destroyed := lists.GroupBy(lists.Filter(resources, func(r *tfplan.Resource) bool { return r.Destroys }),
		func(r *tfplan.Resource) string { return identity(r, r.Before) })
	delete(destroyed, "")
	for _, r := range lists.Filter(resources, func(r *tfplan.Resource) bool { return r.Creates }) {
		for _, old := range destroyed[identity(r, r.After)] {
			switch {
			case old != r:
				a.doubt(r, a.subjectOf(old), fmt.Sprintf("creates what %s destroys. If the destroy runs last, neither is left.", old.Address),
					"Add a moved block from the old address to the new one.")
			case r.CreatesBeforeDestroy && !undoesItself(r):
				a.doubt(r, a.subjectOf(old), "is created under the same name before the old one is destroyed, so the apply will fail or leave neither.",
					"Remove create_before_destroy, or give the new one another name.")
			}
		}
	}
}

// regionalOnly drops the region of an IAM resource, which is only its provider's.
func regionalOnly(r *tfplan.Resource, region string) string {
	if strings.HasPrefix(r.Type, "aws_iam_") {
		return ""
	}
	return region
}

// subjectOf returns the ARN of the role, policy, profile or queue that r is or belongs to before the apply.
func (a *applier) subjectOf(r *tfplan.Resource) string {
	if r.Type == tfplan.QueuePolicy {
		return a.queueAt(r, r.Before.TextOf("queue_url"))
	}
	role := cmp.Or(r.Before.TextOf("role"), r.Before.TextOf("principal_arn"), r.Before.TextOf("role_arn"))
	return cmp.Or(r.Before.TextOf("arn"), a.roleARN(role), r.Address)
}
