package audit

import (
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/rego"
)

// adviseOnInstaller puts first in each fix the release or setting of the policy's
// installer that cures the finding. That is the change which the owner would merge.
func adviseOnInstaller(c *judgedCluster) {
	for i := range c.Findings {
		finding := &c.Findings[i]
		if !finding.Curable || finding.Role != c.install.Controller.Value {
			continue
		}
		if advice := c.installerAdvice(finding); advice != "" {
			finding.Fix.Installer, finding.Fix.Summary = advice, sentences(advice, "Otherwise:", finding.Fix.Summary)
		}
	}
}

func (c *judgedCluster) installerAdvice(finding *rego.Finding) string {
	account := c.account.Observed
	role := account.Roles[finding.Role].Value
	policies := slices.Clone(role.Inline.Value)
	for _, arn := range role.Attached.Value {
		policies = append(policies, account.Policies[arn].Value)
	}
	denied := lists.Map(finding.Attempts, deniedRequest)
	for _, installer := range karpenter.Installers() {
		var documents []string
		for _, policy := range policies {
			if installer.Wrote(policy.Name, policy.Document) {
				documents = append(documents, policy.Document)
			}
		}
		if len(documents) == 0 {
			continue
		}
		if advice := installer.Advice(c.install.NameSetting, documents, denied); advice != "" {
			return fmt.Sprintf("The policy seems to come from %s: %s.", installer.Name, advice)
		}
	}
	return ""
}

func deniedRequest(attempt rego.Attempt) karpenter.DeniedRequest {
	request := attempt.Request
	resource, _ := iam.ParseARN(request.Resource)
	denied := karpenter.DeniedRequest{Action: request.Action, ResourceType: resource.Type(), Tags: request.ResourceTags}
	if len(denied.Tags) == 0 {
		denied.Tags = request.RequestTags
	}
	return denied
}
