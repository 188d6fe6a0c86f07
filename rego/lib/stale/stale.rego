# METADATA
# description: What has to change in Kubernetes along with a proposed change, and was not seen to.
package lib.stale

# METADATA
# description: The references of one kind, each with its old and new value.
references(kind) := [reference | some reference in input.change.stale_references; reference.kind == kind]

# METADATA
# description: The unknown check for one of them.
finding(reference, message, remedy) := {
	"status": "unknown",
	"cause": concat(":", ["stale", reference.kind, reference.old, reference.new]),
	"message": message,
	"remedy": remedy,
}

# METADATA
# description: Ends a remedy that a change in Kubernetes completes.
show_it := "To have that judged, pass the changed objects with --manifests."
