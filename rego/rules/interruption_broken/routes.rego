# A route is one target of one rule. An event needs only one route that works.
package rules.interruption_broken

import data.lib.check
import data.lib.events
import data.lib.features
import data.lib.text

_findings contains _on_queue(check.fail("rules", message, {"remedy": remedy})) if {
	lost := [event | some event in _needed_events; _has_no_rule(event)]
	count(lost) > 0
	message := sprintf("No enabled EventBridge rule sends %s to the queue %s.", [
		text.list({_label(event) | some event in lost}),
		_name,
	])
	remedy := sprintf("Add or enable a rule that targets the queue for %s.", [text.list({pattern |
		some event in lost
		pattern := json.marshal({"source": [event.source], "detail-type": [event.type]})
	})])
}

_findings contains object.union(check.unread("the pattern of an EventBridge rule"), _doubtful_pattern(rules)) if {
	rules := {text.name(route.rule.arn) | some route in _routes_at_fault; route.matches == "maybe"}
	count(rules) > 0
}

_notes contains check.skip(sprintf("No EventBridge rule sends %s to the queue %s. That matters only if %s.", [
	event.type, _name,
	input.karpenter.features[event.feature],
])) if {
	some event in _unrouted_spot_events
	not _was_routed(event)
}

# No node is a spot instance now, but the next may be.
_unrouted_spot_events contains event if {
	some event in _events
	event.feature == "spot"
	event.feature in features.undecided
	_has_no_rule(event)
}

_doubtful_pattern(rules) := {
	"message": sprintf(
		"The pattern of the EventBridge rule %s may not match every event that Karpenter needs. %s",
		[text.list(rules), "It is unread, is not understood, or tests a field whose value varies."],
	),
	"remedy": "Match on source and detail-type alone, or try the pattern with `aws events test-event-pattern`.",
}

_events := [object.union(event, {"detail": detail}) |
	some event in input.karpenter.events
	some detail in array.concat(event.details, [{} | count(event.details) == 0])
]

_needed_events := [event | some event in _events; features.needed(event)]

# Where a rule does send other states, the message says which are left out.
_label(event) := sprintf("%s (%s)", [event.type, concat(" or ", event.detail.state)]) if {
	some other in _events
	other.type == event.type
	not _has_no_rule(other)
} else := event.type

_has_no_rule(event) if {
	[_queue.state, _queue.rules_state] == ["found", "found"]
	count(_routes(event)) == 0
}

_routes(event) := [{"rule": rule, "target": target, "matches": matches, "works": works} |
	some rule in _queue.rules
	rule.enabled
	matches := events.matches(rule.pattern, event)
	matches != "no"
	some target in rule.targets
	works := _worst({matches, _delivers(rule, target)})
]

# Beside a route that may work, one that cannot is no certain fault.
_routes_at_fault contains route if {
	_queue.state == "found"
	some event in _needed_events
	routes := _routes(event)
	best := _first_of(["yes", "maybe", "no"], {other.works | some other in routes})
	best != "yes"
	some route in routes
	route.works == best
}

_worst(answers) := _first_of(["no", "maybe", "yes"], answers)

_first_of(order, answers) := [answer | some answer in order; answer in answers][0]
