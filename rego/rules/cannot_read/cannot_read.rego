# METADATA
# title: Karpenter cannot read what it needs
# description: |
#   Each version reads instance types, images, prices and more, and new versions
#   read more. A denied read is critical if it stops the controller or its
#   launches, and medium if it only degrades it. Each is a finding of its own.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Allow the read in the cluster's region.
#   needs: [eks]
package rules.cannot_read

import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.text

checks := check.or_pass(_findings) | calls.optional({"read"}) if input.controller

_findings contains object.union(check.finding(group, message), {"severity": calls.severity(group)}) if {
	some group in causes.denied_by_action(input.controller, calls.needed({"read"}))
	message := sprintf("Karpenter %s %s call %s. %s", [
		text.version, text.cannot(group),
		text.list(group.evidence.actions), calls.consequence(group),
	])
}
