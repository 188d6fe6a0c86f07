# METADATA
# description: Suggests why a test in a statement failed, where it nearly matched.
package lib.hints

# METADATA
# description: The hints for one failed test of a request. It never raises an error.
near_misses(test, request) := {hint | some hint in karpaudit.hints(test, request, _background)}

default _background := {}

_background := {"partition": input.account.partition, "tag_notes": input.karpenter.tag_notes}
