# METADATA
# title: Karpenter cannot use the KMS key of its nodes' disks
# description: |
#   EC2 encrypts a new node's disks with the controller's rights, under the key that the
#   node class or its image names, or else the region's default. If the key is closed or
#   not enabled, the launch succeeds and the instance is terminated seconds later.
#   Karpenter's published policy allows no KMS action.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Let the controller use the key through EC2, in the key policy or in its own.
#   needs: [keys]
#   auto_mode: true
package rules.cannot_use_key

import data.lib.causes
import data.lib.check
import data.lib.keys
import data.lib.text

checks := check.or_pass(_findings) | _notes if {
	input.controller
	input.cluster.keys_checked
} else := _findings | _notes if {
	input.controller
}

_findings := _key_findings | _failed_launch_findings

_key_findings contains object.union(finding, {"cause": concat(":", [finding.cause, key.arn]), "resources": [key.arn]}) if {
	some key in input.cluster.keys
	some finding in _findings_on(key)
}

_findings_on(key) := [_unusable(key, sprintf("does not exist in %s", [input.cluster.region]), remedy)] if {
	key.state == "absent"
	remedy := "Name a key that exists there, in the node class's kmsKeyID or as the region's default."
} else := [object.union(check.unread("the key"), {"message": message, "remedy": remedy})] if {
	key.outside_scan
	message := sprintf("%s may be unable to use %s: it is in another account.", [text.controller, _name(key)])
	remedy := "Scan the key's account along with this one, with --account or --org."
} else := [object.union(check.unread("the key"), {"message": message})] if {
	key.state == "unread"
	message := sprintf("%s may be unable to use %s: it could not be read.", [text.controller, _name(key)])
} else := [_unusable(key, "is not a symmetric encryption key", "Use a key of the type SYMMETRIC_DEFAULT.")] if {
	not key.spec in {"SYMMETRIC_DEFAULT", ""}
} else := array.concat(_state_findings(key), _access_findings(key))

_state_findings(key) := [_unusable(key, sprintf("is in the state %s", [key.key_state]), remedy) |
	# A multi-region key can be used while its primary region changes.
	not key.key_state in {"Enabled", "Updating"}
	remedy := object.get(
		{"PendingDeletion": "Cancel the key's deletion, then enable it."},
		key.key_state,
		"Enable the key, or give the disks another.",
	)
]

_unusable(key, fault, remedy) := check.fail("state", message, {"remedy": remedy}) if {
	message := sprintf("New nodes are terminated at launch, because %s %s.", [_name(key), fault])
}

_access_findings(key) := [_denial(key, group) | some group in groups] if {
	groups := [group | some group in _denials[key.arn]; not _is_harmless(key, group)]
	count(groups) > 0
} else := [check.finding(group, message) |
	host := keys.by_host(key)
	some group in causes.refused_session(host.session.arn, host.layer, host.session, host.attempts)
	message := sprintf("The host of a new node %s unlock its disk under %s. It calls kms:Decrypt as %s, from AWS's network.", [
		text.cannot(group), _name(key),
		text.name(host.session.arn),
	])
]

_denials[key.arn] := causes.denied(input.controller, keys.uses(key)) if {
	some key in input.cluster.keys
	key.state == "found"
}

_denial(key, group) := _with_key_policy_fix(key, check.finding(judged, message)) if {
	judged := object.union(group, {"status": _status(key, group)})
	message := sprintf("%s %s use %s, so new nodes are terminated at launch: that needs %s.", [
		text.controller, text.cannot(judged), _name(key),
		text.list(group.evidence.actions),
	])
}

_status(key, group) := group.status if {
	_stops_every_launch(key, group)
} else := "unknown"

_stops_every_launch(key, group) if {
	some action in group.evidence.actions
	keys.is_certain(key, action)
}

# Nodes that run under the key show that their launches take none of the other actions.
_is_harmless(key, group) if {
	not _stops_every_launch(key, group)
	key.has_nodes
	count(input.cluster.failed_launches) == 0
	not _is_taken_away_by_change(group)
}

# The nodes were launched with today's rights.
_is_taken_away_by_change(group) if {
	some attempt in group.attempts
	iam.decide_with(input.change.controller_before, attempt.request, attempt.layers).verdict != "denied"
}

_notes contains check.skip(message) if {
	some key in input.cluster.keys
	actions := {action | some group in _denials[key.arn]; _is_harmless(key, group); some action in group.evidence.actions}
	count(actions) > 0
	message := sprintf("The EBS guide also asks for %s on %s. Nodes run without that.", [text.list(actions), key.arn])
}

# The statement is offered only if, with it, the key's policy stands in no call's way.
_with_key_policy_fix(key, finding) := object.union(finding, {"remedy": remedy, "snippet": snippet}) if {
	startswith(finding.cause, "key-policy:allow:")
	statement := {
		"Effect": "Allow",
		"Principal": {"AWS": input.controller.arn},
		"Action": [attempt.request.action | some attempt in keys.uses(key)],
		"Resource": "*",
		"Condition": {"StringEquals": {"kms:ViaService": keys.via_ec2}},
	}
	fixed := object.union(key, {"policy": keys.with_statement(key.policy, statement)})
	every group in causes.denied(input.controller, keys.uses(fixed)) {
		not startswith(group.cause, "key-policy:allow:")
	}
	snippet := json.marshal_with_options(statement, {"indent": "  "})
	remedy := concat(" ", [
		"Add this statement to the key policy. EC2 calls KMS as the controller's role, not as the node's.",
		"Checked: this clears the finding, and lets that role use the key only through EC2.",
	])
} else := finding

# The instances are the only sign of a key that is out of sight, or closed by something that is.
_failed_launch_findings contains check.fail("launches", message, details) if {
	count(_key_findings) == 0
	failed := [launch | some launch in input.cluster.failed_launches; _may_be_for_a_key(launch)]
	count(failed) > 0
	message := sprintf("EC2 terminated %s at launch, with the reason %s, and none has started since.", [
		text.counted(count(failed), "new node"),
		text.list({launch.reason | some launch in failed}),
	])
	details := {
		"status": _failed_launch_status,
		"resources": [launch.id | some launch in failed],
		"remedy": concat(" ", [
			"Check that the key of the node class's disks, and that of its image, are enabled and open to the controller.",
			"CloudTrail names the key in the denied call to kms.amazonaws.com.",
		]),
	}
}

_may_be_for_a_key(launch) if launch.blames_key

_may_be_for_a_key(_) if count(input.cluster.keys) > 0

default _failed_launch_status := "fail"

# A key that is open now may have been repaired since.
_failed_launch_status := "unknown" if count(input.cluster.keys) > 0

_name(key) := sprintf("the region's default KMS key %s", [key.arn]) if {
	key.source == "region-default"
} else := sprintf("the KMS key %s of the image of node class %s", [key.arn, text.list(key.classes)]) if {
	key.source == "image"
} else := sprintf("the KMS key %s of node class %s", [key.arn, text.list(key.classes)])
