# METADATA
# title: Karpenter cannot manage instance profiles
# description: |
#   From 0.32 Karpenter makes an instance profile for each node class that names a
#   role, and from 1.7 it lists profiles whenever a class is deleted. A denial is
#   critical if a new class cannot launch, and medium if only deletion hangs.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Allow the instance profile actions on the path and tags that Karpenter gives its profiles.
#   needs: [profiles]
#   auto_mode: true
package rules.cannot_manage_instance_profile

import data.lib.auto_mode
import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.text

checks := check.or_pass(_findings) | calls.optional({"profile"}) if input.controller

_findings contains object.union(finding, {"severity": calls.severity(group)}) if {
	some group in array.concat(_stopping_launches, _stopping_cleanup)
	message := sprintf("%s %s call %s. %s", [
		text.release, text.cannot(group),
		text.list(group.evidence.actions), _consequence(group),
	])
	finding := check.finding(auto_mode.with_remedy(group), message)
}

_attempts := calls.needed({"profile"})

# These are apart from the rest, so that accepting a class that hangs on deletion
# does not accept one that cannot launch.
_stopping_launches := [causes.split_off(group, "launch") |
	some group in causes.denied(input.controller, [attempt | some attempt in _attempts; attempt.call.effect == "launch"])
]

_stopping_cleanup := causes.denied(input.controller, [attempt |
	some attempt in _attempts
	attempt.call.effect != "launch"
	not attempt.request in {other.request | some group in _stopping_launches; some other in group.attempts}
])

_consequence(group) := calls.consequence(group) if {
	calls.severity(group) == "medium"
} else := "A new node class that sets spec.role gets no instance profile, and launches nothing."
