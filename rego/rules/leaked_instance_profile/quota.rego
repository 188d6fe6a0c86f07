package rules.leaked_instance_profile

import data.lib.check
import data.lib.install
import data.lib.text

# Near the quota it no longer matters why a profile is unused.
_findings contains object.union(check.fail("quota", message, details), {"status": _quota.status}) if {
	used := input.account.profile_count
	used * 10 >= _quota.limit * 9
	not _raised_beyond_default
	not "nodes" in input.cluster.unread
	unused := {profile.arn | some profile in input.cluster.profiles; not profile.in_use}
	_worth_reporting(unused)
	message := sprintf("The account has %d instance profiles, and %s %d. Karpenter made %s that no node uses.%s %s", [
		used, _quota.wording, _quota.limit,
		text.counted(count(unused), "profile"),
		_of_deleted_clusters,
		"At the quota a new node class gets no profile, and cannot launch.",
	])
	details := {
		"resources": unused,
		"severity": {true: "critical", false: "high"}[used >= _quota.limit],
		"remedy": "Delete the profiles of node classes and clusters that are gone, or raise the quota.",
	}
}

_raised_beyond_default if {
	_quota.status == "unknown"
	input.account.profile_count > _quota.limit
}

# A few unused profiles are those of idle classes.
_worth_reporting(unused) if count(unused) >= 10

# Hundreds of deleted clusters may each have left one. The quota stops only the clusters
# that still exist, so those get the finding.
_worth_reporting(_) if {
	not install.gone
	count(input.cluster.profiles) > 0
	count(_leaked) + _left_by_deleted_clusters > 0
}

_left_by_deleted_clusters := sum([peer.leftover_profiles | some peer in input.account.clusters])

default _of_deleted_clusters := ""

_of_deleted_clusters := sprintf(" Deleted clusters have left %d or more.", [_left_by_deleted_clusters]) if {
	not install.gone
	_left_by_deleted_clusters > 0
}

default _quota := {"limit": 1000, "status": "unknown", "wording": "the default quota is"}

_quota := {"limit": input.account.profile_quota, "status": "fail", "wording": "its quota is"} if {
	input.account.profile_quota > 0
}
