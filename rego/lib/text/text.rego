# METADATA
# description: Wording that messages share.
package lib.text

# METADATA
# description: Joins items as "a, b and c", and cuts a long list short.
list(items) := _joined(sort({item | some item in items}))

_joined(items) := concat("", items) if {
	count(items) < 2
} else := sprintf("%s and %d more", [concat(", ", array.slice(items, 0, 5)), count(items) - 5]) if {
	count(items) > 6
} else := concat(" and ", [concat(", ", array.slice(items, 0, count(items) - 1)), items[count(items) - 1]])

# METADATA
# description: A number with its noun, as "1 node" or "3 nodes".
counted(n, noun) := sprintf("1 %s", [noun]) if {
	n == 1
} else := sprintf("%d %ss", [n, noun])

# METADATA
# description: The verb for a group of denials. It says "may" if the verdict is unknown.
cannot(group) := {"fail": "cannot", "unknown": "may be unable to"}[group.status]

# METADATA
# description: The verb for a group of grants. It says "may" if the verdict is unknown.
can(group) := {"fail": "can", "unknown": "may be able to"}[group.status]

# METADATA
# description: The last part of an ARN.
name(arn) := regex.replace(arn, `^.*[/:]`, "")

# METADATA
# description: A statement as its owner would look for it.
statement(reason) := sprintf("statement %s of %s", [reason.sid, reason.policy]) if {
	reason.sid != ""
} else := sprintf("statement %d of %s", [reason.statement, reason.policy]) if {
	reason.statement > 0
} else := reason.policy

# METADATA
# description: Karpenter's version, with a "+" if it is only a lower bound.
version := concat("", [input.karpenter.version, "+"]) if {
	input.karpenter.source in {"tags", "assumed"}
} else := input.karpenter.version

# METADATA
# description: Who launches the cluster's nodes.
# scope: document
default controller := "Karpenter"

controller := "EKS Auto Mode" if input.karpenter.auto_mode

# METADATA
# description: The same with its version, if it has one.
release := trim_space(concat(" ", [controller, version]))
