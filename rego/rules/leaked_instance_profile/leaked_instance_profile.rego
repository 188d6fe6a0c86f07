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
_left_over(profile) if {
	class := input.karpenter.tag_keys.node_class
	some newer in input.cluster.profiles
	newer.tags[class] == profile.tags[class]
	time.parse_rfc3339_ns(newer.created_at) > time.parse_rfc3339_ns(profile.created_at)
	_past_collection(newer)
}

# Karpenter deletes unused profiles every half hour, so a newer one may yet go.
_past_collection(profile) if {
	time.parse_rfc3339_ns(input.now) - time.parse_rfc3339_ns(profile.created_at) > time.parse_duration_ns("2h")
}
