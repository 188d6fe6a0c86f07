# METADATA
# title: Karpenter can tag other instances and then terminate them
# description: |
#   Limiting termination by tags protects nothing if the same role may write
#   those tags on any instance.
# custom:
#   severity: medium
#   controls: [AC-3, AC-6]
#   remedy: Allow ec2:CreateTags only at creation, and later only on instances that are already Karpenter's.
#   reach: true
package rules.can_tag_then_terminate

import data.lib.causes
import data.lib.check
import data.lib.install
import data.lib.others
import data.lib.termination
import data.lib.text

# A controller that can terminate them without tagging is reported by can-terminate-others.
checks := check.or_pass(_findings) if {
	every group in termination.overreach {
		group.status != "fail"
	}
}

_findings contains install.unread_policy

_findings contains object.union(check.finding(group, message), _overrides(group)) if {
	some group in causes.allowed(input.controller, _taggings)
	message := sprintf("The controller %s add %s to %s, which would let it terminate them.", [
		text.can(group),
		text.list({key | some attempt in group.attempts; some key, _ in attempt.request.request_tags}),
		text.list({attempt.label | some attempt in group.attempts}),
	])
}

_overrides(group) := {} if {
	group.status == "unknown"
} else := {"remedy": concat(" ", [group.remedy, _remedy])} if {
	some attempt in group.attempts
	_termination_verdict(attempt.request) == "allowed"
} else := {"status": "unknown", "remedy": ""}

_remedy := concat(" ", [
	"Allow ec2:CreateTags only with ec2:CreateAction set, and later only on instances",
	"that already have this cluster's ownership tag and Karpenter's pool tag.",
])

_taggings := [attempt |
	some target in others.exposed_to({"action": "ec2:CreateTags", "any_request_tags": true})
	some required in _termination_tags
	some demanded in _demanded_tags
	added := object.union(demanded, {key: value |
		some key, value in required
		not target.request.resource_tags[key] == value
	})
	count(added) > 0
	_writable(added)
	attempt := object.union(target, {"request": {"request_tags": added}})
	iam.decide(input.controller, attempt.request).verdict != "denied"
	_termination_verdict(attempt.request) != "denied"
]

# The tags by which each statement lets an instance be terminated.
_termination_tags contains example.resource_tags if {
	some example in iam.examples(input.controller, "ec2:TerminateInstances")
}

# The tags that each statement wants in a request to tag an existing instance.
_demanded_tags contains example.request_tags if {
	some example in iam.examples(input.controller, "ec2:CreateTags")
	not "ec2:createaction" in {lower(key) | some key, _ in example.context}
}

_writable(tags) if {
	every key, _ in tags {
		not startswith(key, "aws:")
	}
}

_termination_verdict(tagging) := iam.decide(input.controller, object.union(object.remove(tagging, ["request_tags"]), {
	"action": "ec2:TerminateInstances",
	"resource_tags": tagging.request_tags,
})).verdict
