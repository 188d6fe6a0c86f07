package rules.cannot_pass_role

import data.lib.attempts
import data.lib.check
import data.lib.text

_findings contains check.fail("empty-profile", message, {"resources": empty, "remedy": _check_the_class}) if {
	empty := {launch.node.profile |
		some launch in input.hypothetical.launches
		launch.node.profile_state == "found"
		launch.node.role == ""
		not launch.node.profile in _on_nodes
	}
	count(empty) > 0
	message := sprintf("The instance profile %s holds no role, so the nodes that launch with it cannot join.", [_names(empty)])
}

# The template may have been left by a class that has since been corrected or deleted.
_findings contains check.fail("missing-profile", message, {"status": "unknown", "resources": missing, "remedy": remedy}) if {
	missing := {launch.node.profile |
		some launch in input.hypothetical.launches
		count(launch.classes) == 0 # cannot-launch reports a class that was read
		launch.node.profile_state == "absent"
		not launch.node.profile in _on_nodes
		launch.node.profile != ""
	}
	count(missing) > 0
	message := sprintf("The newest launch template names the instance profile %s, which does not exist.", [_names(missing)])
	remedy := "Create the profile, or correct the node class's instanceProfile. If no class names it any more, delete the template."
}

# Only Kubernetes can tell a node class that cannot launch from one that was deleted.
_findings contains {
	"status": "unknown",
	"cause": concat(":", ["idle-class", profile.class]),
	"resources": {profile.arn},
	"message": sprintf(
		"The instance profile %s of the node class %s %s. If the class still exists, it gets no working node.",
		[text.name(profile.arn), profile.class, _flaw(profile)],
	),
	"remedy": concat(" ", [_check_the_class, "If the class was deleted, delete the profile."]),
} if {
	count(_flawed) < 10
	some profile in _flawed
}

# So many point to a leak, and a finding for each would bury the others.
_findings contains check.fail("idle-classes", message, {"status": "unknown", "resources": arns, "remedy": remedy}) if {
	count(_flawed) >= 10
	arns := {profile.arn | some profile in _flawed}
	message := sprintf(
		"The instance profiles of %d node classes hold no usable role. Any class that still exists gets no working node.",
		[count(_flawed)],
	)
	remedy := "Delete the profiles of deleted classes, or give the scan access to Kubernetes, which shows the classes that exist."
}

_flawed := [profile | some profile in input.cluster.doubtful_profiles; _flaw(profile)]

_names(arns) := text.list({text.name(arn) | some arn in arns})

# For these, node-cannot-join reports the nodes.
_on_nodes contains node.profile if some node in input.cluster.nodes

_flaw(profile) := "holds no role" if {
	profile.role == ""
} else := sprintf("holds the role %s, which Karpenter cannot pass", [text.name(profile.role)]) if {
	iam.decide(input.controller, attempts.pass_role(profile.role, attempts.ec2_service).request).verdict != "allowed"
} else := sprintf("holds the role %s, which has no access entry", [text.name(profile.role)]) if {
	input.cluster.eks.authentication_mode == "API"
}

_check_the_class := "Check that the node class names a role that exists, that Karpenter can pass and that can join the cluster."
