package lib.causes

# METADATA
# description: |
#   Gives a group's cause a part of its own, so that accepting one part accepts no other.
#   A policy that could not be read stays one cause.
split_off(group, part) := group if {
	contains(group.cause, ":unread:")
} else := object.union(group, {"cause": concat(":", [group.cause, part]), "split_from": group.cause})

# METADATA
# description: The same as denied, with a group for each action that a cause denies.
denied_by_action(principal, attempts) := array.concat(
	[group | some group in whole; contains(group.cause, ":unread:")],
	[split_off(group, lower(action)) |
		some action in {action | some group in whole; some action in group.evidence.actions}
		some group in denied(principal, [attempt | some attempt in attempts; attempt.request.action == action])
		not contains(group.cause, ":unread:")
	],
) if {
	whole := denied(principal, attempts)
}
