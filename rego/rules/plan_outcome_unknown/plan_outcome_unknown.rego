# METADATA
# title: The plan does something whose outcome cannot be told
# description: |
#   It changes something that Karpenter depends on in a way that a plan does not spell
#   out, such as through a CloudFormation stack, or by steps that Terraform takes in no
#   set order. The finding is always unknown. It is low for a policy that is taken from a
#   document which is read during apply: a plan hides any function around the document.
# custom:
#   severity: high
#   controls: [CM-4]
#   remedy: Review the resource. If it was only renamed, add a moved block; if it is harmless, waive the finding.
#   auto_mode: true
package rules.plan_outcome_unknown

import data.lib.check

checks := check.or_pass(_findings) if input.plan

_findings contains object.union(finding, _severity(doubt)) if {
	some doubt in input.change.doubts
	finding := {"status": "unknown", "cause": doubt.cause, "message": doubt.message, "remedy": doubt.remedy}
}

default _severity(_) := {}

_severity(doubt) := {"severity": "low"} if doubt.unlikely
