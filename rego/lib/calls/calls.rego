# METADATA
# description: Turns the calls of karpenter.yaml into attempts, and their denials into messages.
package lib.calls

import data.lib.check
import data.lib.features
import data.lib.launches
import data.lib.targets
import data.lib.text

# METADATA
# description: The attempts that some jobs are certain to make.
needed(jobs) := [attempt |
	some call in input.karpenter.calls
	call.job in jobs
	features.needed(call)
	some attempt in _attempts(call)
]

# METADATA
# description: The attempts of one job in input.karpenter.lifecycle_calls.
lifecycle(job) := [attempt |
	some call in input.karpenter.lifecycle_calls
	call.job == job
	features.needed(call)
	some attempt in targets.of(call.action, call.on)
]

# METADATA
# description: Notes on denied calls that only a feature with no sign of use would make.
optional(jobs) := {check.skip(sprintf("IAM denies %s to the controller. That matters only if %s.", [
	text.list(denied),
	input.karpenter.features[feature],
])) |
	unneeded := [call | some call in input.karpenter.calls; call.job in jobs; not features.needed(call)]
	some feature in (({call.feature | some call in unneeded} & features.undecided) - {"eks"})
	denied := {concat(" on ", array.flatten([call.action, call.creates, call.uses])) |
		some call in unneeded
		call.feature == feature
		some attempt in _attempts(call)
		iam.decide(input.controller, attempt.request).verdict == "denied"
	}
	count(denied) > 0
}

# METADATA
# description: Medium if a group's denials only degrade Karpenter, else critical.
severity(group) := "medium" if {
	_effects(group) == {"degraded"}
} else := "critical"

# METADATA
# description: The worst that follows from a group's denials, as a sentence.
consequence(group) := sprintf("%s This does not apply if %s.", [_worst(group), exception]) if {
	exceptions := {attempt.call.unless | some attempt in group.attempts}
	count(exceptions) == 1
	some exception in exceptions
	exception != ""
} else := _worst(group)

_worst(group) := "It exits at start." if {
	"fatal" in _effects(group)
} else := "It can neither terminate nodes nor find leaked ones." if {
	"termination" in _effects(group)
} else := "No new node can launch." if {
	"launch" in _effects(group)
} else := sprintf("It keeps running, but %s.", [text.list({attempt.call.without | some attempt in group.attempts})])

_effects(group) := {attempt.call.effect | some attempt in group.attempts}

_attempts(call) := [object.union(attempt, {"call": call}) | some attempt in _requests(call)]

_requests(call) := launches.of(call) if {
	call.job in {"launch", "validate"}
} else := targets.of(call.action, call.on)
