# METADATA
# description: |
#   Classes of callers that no policy names, and the search for one that a trust or queue
#   policy admits. A class is a caller with the values that it can give each condition key.
#   What identifies it holds "any-other" or a made-up ID, which only a wildcard matches.
package lib.outsiders

import data.lib.attempts

# METADATA
# description: A role, user or root of an account that has nothing to do with this one.
other_account := {
	"caller": {"type": "AWS", "id": _iam_arn("role/any-other")},
	"choices": object.union_n([request_choices, _owner_choices("Principal"), {
		"aws:PrincipalArn": {"forms": [_iam_arn("role/?**"), _iam_arn("user/?**"), _iam_arn("root")]},
		"aws:PrincipalType": {"forms": ["AssumedRole", "User", "Account", "FederatedUser"]},
		"aws:PrincipalTag/*": {"any": true, "optional": true},
		"aws:userid": {"forms": ["AROAANYOTHER:?*", "AIDAANYOTHER"]},
		"aws:username": {"forms": ["?*"], "optional": true},
		"aws:SourceIdentity": {"forms": ["?*"], "optional": true},
		"aws:MultiFactorAuthPresent": {"forms": ["true", "false"], "optional": true},
		"aws:MultiFactorAuthAge": {"forms": ["1"], "optional": true},
		"sts:ExternalId": {"any": true, "optional": true},
	}]),
}

# METADATA
# description: A request that is not signed.
anonymous := {
	"caller": {"type": "AWS", "id": "anonymous"},
	"choices": object.union(request_choices, {
		"aws:PrincipalArn": {"optional": true},
		"aws:PrincipalOrg*": {"optional": true},
		"aws:PrincipalAccount": {"forms": ["anonymous"]},
		"aws:PrincipalType": {"forms": ["Anonymous"]},
		"aws:userid": {"forms": ["anonymous"]},
	}),
}

# METADATA
# description: An AWS service that the policy does not name, acting for another account's resource.
service_of_other_account := {
	"caller": {"type": "Service", "id": "any-other.amazonaws.com"},
	"choices": object.union(_owner_choices("Source"), {
		"aws:SourceOwner": {"forms": [_account_id]},
		"aws:SourceArn": {"forms": [
			concat(":", ["arn", input.account.partition, "?*", "?*", _account_id, "?**"]),
			concat(":", ["arn", input.account.partition, "s3", "", "", "*any-other*"]),
		]},
		"aws:SourceIp": {"optional": true},
		"aws:SourceVpc*": {"optional": true},
		"aws:VpcSourceIp": {"optional": true},
	}),
}

# METADATA
# description: The keys that any caller can set, or that follow from a network of its own.
request_choices := {
	"aws:UserAgent": {"any": true},
	"aws:referer": {"any": true, "optional": true},
	"aws:RequestTag/*": {"any": true, "optional": true},
	"aws:TagKeys": {"any": true, "optional": true},
	"sts:RoleSessionName": {"forms": ["?*"]},
	"sts:SourceIdentity": {"forms": ["?*"], "optional": true},
	# One address from each half of IPv4 and one of IPv6, all reserved, so in nobody's own range.
	"aws:SourceIp": {"forms": ["198.19.90.90", "0.90.90.90", "3fff::9090"], "optional": true},
	"aws:SourceVpc": {"forms": ["vpc-any-other"], "optional": true},
	"aws:SourceVpce": {"forms": ["vpce-any-other"], "optional": true},
}

# METADATA
# description: |
#   A finding without its message for each Allow that admits one of the class, as
#   {statement, finding}. `request` is on the role or queue that the layer belongs to.
admitted(layer, class, request) := [{"statement": found.statement, "finding": _finding(layer, class.caller, found)} |
	some found in iam.find_admitted(layer, class.caller, request, class.choices)
]

# METADATA
# description: A request on one of the account's resources, with the keys that do not depend on the caller.
request_on(action, arn) := attempts.on_arn(action, arn, {"context": context}).request if {
	context := {key: values |
		some key, source in _account_keys
		values := _sessions[0].context[source]
	}
}

# METADATA
# description: One finding for all the statements that have one cause. A certain one outweighs an unknown one.
merged(admissions) := object.union(worst[0], {"evidence": {"statements": statements}}) if {
	status := min({admission.finding.status | some admission in admissions})
	worst := [admission.finding | some admission in admissions; admission.finding.status == status]
	statements := {statement | some finding in worst; some statement in finding.evidence.statements}
}

_account_id := "909090909090"

_iam_arn(path) := concat(":", ["arn", input.account.partition, "iam", "", _account_id, path])

# An account need not be in an organization, which is how IfExists and ForAllValues let it in.
_owner_choices(prefix) := {
	concat("", ["aws:", prefix, "Account"]): {"forms": [_account_id]},
	concat("", ["aws:", prefix, "OrgID"]): {"forms": ["o-anyother00"], "optional": true},
	concat("", ["aws:", prefix, "OrgPaths"]): {"forms": ["o-anyother00/r-any0/ou-any0-anyother/"], "optional": true},
}

# Any role of the account shows the time of the scan, and the organization that owns the resource.
_sessions := array.concat([input.controller | input.controller], input.node_roles)

_account_keys := {
	"aws:CurrentTime": "aws:CurrentTime",
	"aws:EpochTime": "aws:EpochTime",
	"aws:ResourceOrgID": "aws:PrincipalOrgID",
	"aws:ResourceOrgPaths": "aws:PrincipalOrgPaths",
}

_finding(layer, caller, found) := {
	"status": {"allowed": "fail", "unknown": "unknown"}[found.decision.verdict],
	"attempts": [{"request": found.request, "admission": {"layer": layer, "caller": caller}}],
	"evidence": {"actions": [found.request.action], "statements": found.decision.reasons},
}
