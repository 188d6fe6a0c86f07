package lib.calls

import data.lib.attempts
import data.lib.features

# METADATA
# description: |
#   Whether the controller's policies plainly deny some request of a call that the
#   cluster would make. AWS's simulator is not asked.
plainly_denied(call) if {
	features.needed(call)
	some attempt in _attempts(call)
	iam.screen(input.controller, attempt.request, [_resource_of(attempt.request)]) == []
}

_resource_of(request) := object.union(attempts.imagined(request.resource, object.get(request, "resource_tags", {})), {
	"region": request.region,
	"tags_unread": object.get(request, "resource_tags_unread", false),
	"unknown_tags": object.get(request, "unknown_tags", []),
	"context": object.get(request, "context", {}),
})
