# METADATA
# description: Applies a rule's custom.needs. The engine calls this; rules do not.
package lib.needs

import data.lib.check

# METADATA
# description: |
#   A rule's checks, with an unknown one in place of the pass for each needed part
#   that was not read. `needed` maps each part to its name in messages.
applied(checks, needed) := unknown | {result | some result in checks; not _passes(result)} if {
	unknown := {check.unread(what) | some part, what in needed; _is_unread(part)}
	count(unknown) > 0
} else := checks

# A check without a status is kept, for the engine to report.
_passes(result) if result.status == "pass"

_is_unread(part) if part in input.cluster.unread

_is_unread("eks") if input.cluster.eks.state == "unread"

_is_unread("spot_role") if input.account.spot_role == "unread"
