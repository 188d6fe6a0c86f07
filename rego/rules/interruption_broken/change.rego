package rules.interruption_broken

import data.lib.stale
import data.lib.text

_findings contains object.union(stale.finding(reference, message, remedy), {"severity": "high"}) if {
	some reference in stale.references("queue-setting")
	change := _queue_change(reference)
	message := sprintf("The change %s. If Karpenter is still set to read that queue, interrupted nodes are not drained.", [change])
	remedy := concat(" ", ["Change settings.interruptionQueue before the old queue goes.", stale.show_it])
}

_queue_change(reference) := sprintf("removes the interruption queue %s", [text.name(reference.old)]) if {
	reference.new == ""
} else := sprintf("puts %s in the place of the interruption queue %s", [text.name(reference.new), text.name(reference.old)])
