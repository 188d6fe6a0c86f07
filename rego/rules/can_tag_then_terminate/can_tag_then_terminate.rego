# METADATA
# title: Karpenter can tag others' resources and then terminate or delete them
# description: |
#   Limiting termination by tags protects nothing if the same role may write
#   those tags on any instance. The same goes for launch templates and instance profiles.
# custom:
#   severity: medium
#   controls: [AC-3, AC-6]
#   remedy: Allow ec2:CreateTags only at creation, and later only on instances that are already Karpenter's.
#   reach: true
package rules.can_tag_then_terminate

import data.lib.attempts
import data.lib.check
import data.lib.excess
import data.lib.others
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains _finding(group, "terminate them") if {
	query := object.union(excess.on_ec2("ec2:CreateTags", "instance", "i"), {"then": "ec2:TerminateInstances"})
	known := others.instances({"action": query.action, "any_request_tags": true})
	reaches := [object.union(reach, {"cause": excess.instance_cause(reach)}) | some reach in excess.search(query, known)]
	some group in excess.groups(reaches, _limit_in_ec2)
}

_findings contains _finding(group, "delete them") if {
	query := excess.on_ec2("ec2:CreateTags", "launch-template", "lt")
	some group in excess.groups(_reaches(query, ["ec2:DeleteLaunchTemplate"]), _limit_in_ec2)
}

_findings contains _finding(group, "empty or delete them") if {
	query := {
		"action": "iam:TagInstanceProfile",
		"resource": attempts.iam_arn("instance-profile/*"),
		"own": "instance-profile",
		"noun": "instance profile",
	}
	some group in excess.groups(
		_reaches(query, ["iam:RemoveRoleFromInstanceProfile", "iam:DeleteInstanceProfile"]),
		"Allow iam:TagInstanceProfile only where aws:ResourceTag has this cluster's ownership tags as well as aws:RequestTag.",
	)
}

_reaches(query, actions) := [object.union(reach, {"cause": concat(":", [query.noun, reach.allow.scope])}) |
	some action in actions
	some reach in excess.search(object.union(query, {"then": action}), [])
]

_finding(group, outcome) := object.union(group.finding, {"message": message}) if {
	keys := {key | some reach in group.reaches; some key, _ in object.get(reach.example, "request_tags", {})}
	message := sprintf("The controller %s add %s to %s, which would let it %s.", [
		text.can(group), _or_tags(text.list(keys)),
		text.list(group.labels), outcome,
	])
}

_or_tags("") := "tags"

_or_tags(keys) := keys if keys != ""

_limit_in_ec2 := concat(" ", [
	"Allow ec2:CreateTags only with ec2:CreateAction set, and later only on instances",
	"that already have this cluster's ownership tag and Karpenter's pool tag.",
])
