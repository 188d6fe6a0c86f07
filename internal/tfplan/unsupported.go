package tfplan

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
)

const (
	organizationPolicy  = "aws_organizations_policy"
	organizationAccount = "aws_organizations_account"
	// A control of Control Tower's may be an SCP or an RCP.
	towerControl = "aws_controltower_control"
)

var (
	// unsupportedTypes can change what is audited, but their values are not read.
	unsupportedTypes = regexp.MustCompile(
		`^(aws_(cloudformation_stack|organizations_policy|organizations_account|controltower_control|ec2_instance_metadata_defaults)|awscc_organizations_)\w*$`)

	anyTemplate = regexp.MustCompile(`AWS::\w+::`)
	// relevantTemplate also matches one that may bring in others, or that is out of sight.
	relevantTemplate = regexp.MustCompile(`AWS::(IAM|EKS|SQS|Events|KMS|CloudFormation)::|Transform|"template_url":\s*("[^"]|true)|"template_body":\s*true`)
)

// isUnsupported takes the resource's whole element of resource_changes.
func (r *Resource) isUnsupported(change []byte) bool {
	switch {
	case !r.Creates && !r.Updates && !r.Destroys, !unsupportedTypes.MatchString(r.Type):
		return false
	case r.Type == organizationPolicy:
		return r.Updates || r.Destroys // a new one does nothing until it is attached
	case r.Type == organizationAccount:
		r.MovedAccount = movedAccount(change)
		return r.MovedAccount != ""
	case r.Type == towerControl:
		return r.Creates || r.Updates
	case strings.HasPrefix(r.Type, "aws_cloudformation_stack"):
		return relevantTemplate.Match(change) || !anyTemplate.Match(change)
	}
	return true
}

// movedAccount returns the ID of an account that gets another parent, or "".
func movedAccount(change []byte) string {
	type account struct {
		ID     string `json:"id"`
		Parent string `json:"parent_id"`
	}
	var values struct {
		Change struct {
			Before account `json:"before"`
			After  account `json:"after"`
		} `json:"change"`
	}
	if json.Unmarshal(change, &values) != nil || values.Change.Before.Parent == values.Change.After.Parent {
		return ""
	}
	return values.Change.After.ID
}

// IsOrganizationPolicy reports whether one of Plan.Unsupported changes the policies of AWS Organizations that bind an account.
func (r *Resource) IsOrganizationPolicy() bool {
	return strings.Contains(r.Type, "_organizations_") || r.Type == towerControl
}
