# METADATA
# description: Which of Karpenter's optional features the cluster uses.
package lib.features

# METADATA
# description: Whether a call or event, which may name a feature, is needed.
# scope: document
needed(item) if item.feature == ""

needed(item) if item.feature in in_use

# METADATA
# description: The features that some class or pool is known to use, by their names in karpenter.yaml.
in_use contains feature if {
	some feature, "on" in input.cluster.features
}

# METADATA
# description: The features that may or may not be in use.
undecided contains feature if {
	some feature, "unknown" in input.cluster.features
}

# METADATA
# description: The launches that make a call. If none is known to use its feature, any of them might.
launches_of(call) := using if {
	using := [launch | some launch in input.hypothetical.launches; launch.features[call.feature] == "on"]
	count(using) > 0
} else := input.hypothetical.launches
