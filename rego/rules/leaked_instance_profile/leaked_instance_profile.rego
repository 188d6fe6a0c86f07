# METADATA
# title: Instance profiles that Karpenter made are left over
# description: |
#   Leftover profiles count against the account's quota, and block the deletion of
#   the role in them. An unused profile alone is normal: its pool may be empty.
#   Within a tenth of the quota it is high, and at the quota critical.
# custom:
#   severity: low
#   controls: [CM-8]
#   remedy: Remove the role from each profile and delete it.
#   needs: [profiles, nodes]
package rules.leaked_instance_profile

import data.lib.check
import data.lib.install
import data.lib.text

checks := check.or_pass(_findings)

_findings contains check.fail("", message, {"resources": _leaked}) if {
	not "nodes" in input.cluster.unread
	count(_leaked) > 0
	message := sprintf("Karpenter left behind %s that no node uses or will use.", [text.counted(count(_leaked), "instance profile")])
}

_leaked contains profile.arn if {
	some profile in input.cluster.profiles
	not profile.in_use
	_left_over(profile)
}

_left_over(_) if install.gone

_left_over(profile) if {
	profile.role == ""
	_past_collection(profile)
}

# From 1.7 a change of role makes a new profile for the same node class.
_left_over(profile) if _newest[_class_tag(profile)] > time.parse_rfc3339_ns(profile.created_at)

# The path ends in the class's UID, which serves where the tags were not read.
_left_over(profile) if {
	profile.skipped
	_newest[_class_path(profile)] > time.parse_rfc3339_ns(profile.created_at)
}

_class_tag(profile) := profile.tags[input.karpenter.tag_keys.node_class]

_class_path(profile) := regex.find_n(`/karpenter/[^/]+/[^/]+/[^/]+/`, profile.arn, 1)[0]

# By a class's tag or path, when its newest profile was made, of those past collection.
# As an object rule it would be evaluated again for each key.
# regal ignore:prefer-set-or-object-rule
_newest := {class: max(times) | some class, times in _creation_times}

_creation_times[class] contains time.parse_rfc3339_ns(profile.created_at) if {
	some profile in input.cluster.profiles
	_past_collection(profile)
	some class in ({tag | tag := _class_tag(profile)} | {path | path := _class_path(profile)})
}

# Karpenter deletes unused profiles every half hour, so a newer one may yet go.
_past_collection(profile) if {
	time.parse_rfc3339_ns(input.now) - time.parse_rfc3339_ns(profile.created_at) > time.parse_duration_ns("2h")
}
