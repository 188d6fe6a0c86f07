# METADATA
# description: Matches EventBridge patterns against the events that AWS sends.
package lib.events

# METADATA
# description: |
#   Whether a pattern, as text, matches an event. The answer is yes, no or maybe.
#   The event has a source, a type, and optionally a detail: fields with their values.
matches(pattern, event) := karpaudit.match_event(pattern, {
	"values": object.union(_envelope(event), {_in_detail(name): values | some name, values in detail}),
	"varying": array.concat(["id", "time", "resources"], [_in_detail(name) | some name in shape.varying]),
	"open": shape.open,
}) if {
	shape := object.get(_shapes, event.type, {"values": {}, "varying": [], "open": ["detail"]})
	detail := object.union(shape.values, object.get(event, "detail", {}))
}

_envelope(event) := {
	"version": ["0"],
	"source": [event.source],
	"detail-type": [event.type],
	"account": [input.account.id],
	"region": [input.cluster.region],
}

_in_detail(name) := concat(".", ["detail", name])

# The EC2 guide lists these events' details in full. Any other may have further fields.
_shapes := {
	"EC2 Spot Instance Interruption Warning": {
		"values": {"instance-action": ["terminate"]},
		"varying": ["instance-id"],
		"open": [],
	},
	"EC2 Instance State-change Notification": {"values": {}, "varying": ["instance-id", "state"], "open": []},
}
