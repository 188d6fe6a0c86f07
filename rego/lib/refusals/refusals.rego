# METADATA
# description: The calls that CloudTrail shows AWS denying to the controller.
package lib.refusals

# METADATA
# description: Those that may still be a fault. No later call outlived them, and their node is still there.
current := [refusal | some refusal in input.cluster.refusals; refusal.state in {"standing", "unverified"}]

# METADATA
# description: The current refusals of some actions, as a finding's evidence lists them.
cited(actions) := [citation(refusal) | some refusal in current; refusal.denied_action in actions]

# METADATA
# description: A refusal as a finding's evidence lists it.
citation(refusal) := {"action": refusal.denied_action, "at": refusal.at, "code": refusal.code}
