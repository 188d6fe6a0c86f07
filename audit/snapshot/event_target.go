package snapshot

import (
	"regexp"
	"strings"
)

// EventTarget is a target by which a rule sends to the queue.
type EventTarget struct {
	ID string `json:"id,omitempty"`
	// Role is the ARN of the role that it sends with, or empty if EventBridge sends as itself.
	Role  string      `json:"role,omitempty"`
	Input TargetInput `json:"input,omitempty"`
}

// TargetInput says what a target sends. The text of its settings is not kept,
// since it may hold secrets.
type TargetInput string

const (
	// WholeEvent is the event as AWS sent it.
	WholeEvent TargetInput = ""
	// ReplacedEvent is a constant, a part of the event, or a text without its type.
	ReplacedEvent TargetInput = "replaced"
	// RebuiltEvent comes from a template that may give the same event again.
	RebuiltEvent TargetInput = "rebuilt"
)

var onlyPlaceholder = regexp.MustCompile(`^\s*<[^<>]+>\s*$`)

// TargetInputOf takes a target's Input, InputPath and InputTemplate.
func TargetInputOf(constant, path, template string) TargetInput {
	switch {
	case constant != "", path != "" && path != "$":
		return ReplacedEvent
	case template == "":
		return WholeEvent
	case onlyPlaceholder.MatchString(template), strings.Contains(strings.ToLower(template), "detail-type"):
		return RebuiltEvent
	default:
		return ReplacedEvent
	}
}
