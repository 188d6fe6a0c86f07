package snapshot

import (
	"regexp"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// These follow the IAM guide's page on access denied error messages.
var (
	deniedRequest = regexp.MustCompile(`not authorized to perform:? ([a-z0-9-]+:\w+)(?: on resource:? "?(arn:[\w+=,.@:/*-]+))?`)
	denyingPolicy = regexp.MustCompile(`(with an explicit deny in an?|because no) ([\w -]+?) (?:policy|boundary)`)

	policyTypes = map[string]iam.LayerKind{
		"identity-based": iam.Identity, "permissions": iam.Boundary, "session": iam.Session, "service control": iam.SCP,
		"role trust": iam.Trust, "resource-based": iam.Resource,
		"resource control": iam.RCP, "VPC endpoint": iam.EndpointPolicy,
	}
)

// ParseDenial reads the message of a refusal, as CloudTrail or the controller's log has it.
func ParseDenial(message string) Denial {
	var denial Denial
	if match := deniedRequest.FindStringSubmatch(message); match != nil {
		denial.Action, denial.Resource = match[1], strings.TrimRight(match[2], ".,")
	}
	// SQS names the action in lower case.
	for _, action := range []string{"sqs:GetQueueUrl", "sqs:ReceiveMessage", "sqs:DeleteMessage"} {
		if strings.EqualFold(denial.Action, action) {
			denial.Action = action
		}
	}
	if match := denyingPolicy.FindStringSubmatch(message); match != nil {
		denial.Layer, denial.Explicit = policyTypes[match[2]], match[1] != "because no"
	}
	return denial
}
