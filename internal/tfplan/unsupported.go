package tfplan

import (
	"regexp"
	"strings"
)

const organizationPolicy = "aws_organizations_policy"

var (
	// unsupportedTypes can change what is audited, but their values are not read.
	unsupportedTypes = regexp.MustCompile(
		`^(aws_(cloudformation_stack|organizations_policy|ec2_instance_metadata_defaults)|awscc_(iam|eks|sqs|events|kms|organizations)_)\w*$`)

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
	case strings.HasPrefix(r.Type, "aws_cloudformation_stack"):
		return relevantTemplate.Match(change) || !anyTemplate.Match(change)
	}
	return true
}

// IsOrganizationPolicy reports whether one of Plan.Unsupported belongs to AWS Organizations.
func (r *Resource) IsOrganizationPolicy() bool { return strings.Contains(r.Type, "_organizations_") }
