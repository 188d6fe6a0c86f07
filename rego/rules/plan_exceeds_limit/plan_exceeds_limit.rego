# METADATA
# title: IAM would refuse a proposed policy
# description: |
#   Terraform learns of IAM's quotas, and of a repeated Sid, only when it applies. The
#   apply then stops half-way, and may leave the role with the old policy or none. It is
#   unknown where AWS may have raised the quota for the account.
# custom:
#   severity: high
#   controls: [CM-4]
#   remedy: Shorten the policy or split it, and give each statement its own Sid.
#   auto_mode: true
package rules.plan_exceeds_limit

import data.lib.check
import data.lib.quotas

checks := check.or_pass(_findings) if input.change

_findings contains check.fail(_cause(write), message, {"role": write.role, "remedy": _remedies[write.kind]}) if {
	some write in input.change.writes
	write.size > quotas.highest[write.kind]
	message := sprintf("%s, and IAM allows at most %s. The change will be refused.", [_size(write), _number(quotas.highest[write.kind])])
}

# A role that is past the standard quota already shows that it was raised.
_findings contains check.fail(_cause(write), message, {"role": write.role, "remedy": remedy, "status": "unknown"}) if {
	some write in input.change.writes
	standard := quotas.standard[write.kind]
	write.size > standard
	write.size <= quotas.highest[write.kind]
	write.size_before <= standard
	message := sprintf("%s. IAM refuses more than %s unless the account's quota is higher.", [_size(write), _number(standard)])
	remedy := concat(" ", ["Check the quota with aws iam get-account-summary.", _remedies[write.kind]])
}

_findings contains check.fail(concat(":", ["sid", _cause(write)]), message, details) if {
	some write in input.change.writes
	write.repeated_sid != ""
	message := sprintf("Two statements of the %s policy %s have the Sid %s. The change will be refused.", [
		write.kind,
		_of(write), write.repeated_sid,
	])
	details := {"role": write.role, "remedy": "Give each statement its own Sid."}
}

_cause(write) := concat(":", [write.kind, write.name])

_of(write) := write.name if {
	write.kind == "managed"
} else := concat(" ", ["of", write.name])

_size(write) := sprintf(_sizes[write.kind], [write.name, _number(write.size)])

_sizes := {
	"managed": "The managed policy %s would have %s characters",
	"inline": "The inline policies of %s would have %s characters together",
	"trust": "The trust policy of %s would have %s characters",
	"attachments": "The role %s would have %s managed policies",
}

_remedies := {
	"managed": "Split it into several managed policies, or make it an inline policy, which may be longer.",
	"inline": "Move some statements into a managed policy.",
	"trust": "Shorten the trust policy.",
	"attachments": "Merge some of the policies, or make one inline.",
}

_number(n) := sprintf("%d,%03d", [floor(n / 1000), n % 1000]) if {
	n >= 1000
} else := sprintf("%d", [n])
