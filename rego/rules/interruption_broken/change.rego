package rules.interruption_broken

import data.lib.stale
import data.lib.text

_findings contains object.union(stale.finding(reference, message, remedy), {"severity": "high"}) if {
	some reference in stale.references("queue-setting")
	message := sprintf("The change %s. If Karpenter is still set to read it, nodes are reclaimed undrained, and some versions exit at start.", [
		_queue_change(reference),
	])
	remedy := concat(" ", ["Change settings.interruptionQueue before the old queue goes.", stale.show_it])
}

_queue_change(reference) := sprintf("removes the interruption queue %s", [text.name(reference.old)]) if {
	reference.new == ""
} else := sprintf("puts %s in the place of the interruption queue %s", [text.name(reference.new), text.name(reference.old)])
