package rules.interruption_broken

import data.lib.events
import data.lib.stale
import data.lib.text

_findings contains object.union(stale.finding(reference, message, remedy), {"severity": "high"}) if {
	some reference in stale.references("queue-setting")
	change := _queue_change(reference)
	message := sprintf("The change %s. If Karpenter is still set to read that queue, interrupted nodes are not drained.", [change])
	remedy := concat(" ", ["Change settings.interruptionQueue before the old queue goes.", stale.show_it])
}

_findings contains _on_queue({"status": "unknown", "cause": "spot-rule", "message": message, "remedy": remedy}) if {
	some event in _unrouted_spot_events
	_was_routed(event)
	message := sprintf("After the change no rule sends %s to the queue %s. Any spot node would be reclaimed undrained.", [
		event.type,
		_name,
	])
	remedy := "Keep the rule, or waive this finding if no node pool launches spot instances."
}

_was_routed(event) if {
	some pattern in _queue.patterns_before_change
	events.matches(pattern, event) == "yes"
}

_queue_change(reference) := sprintf("removes the interruption queue %s", [text.name(reference.old)]) if {
	reference.new == ""
} else := sprintf("puts %s in the place of the interruption queue %s", [text.name(reference.new), text.name(reference.old)])
