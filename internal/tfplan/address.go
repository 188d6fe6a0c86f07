package tfplan

import (
	"regexp"
	"strings"
)

// Step is one name in an address or a reference, with the key after it if any:
// this[0] or this["a.b"].
type Step struct{ Name, Key string }

var stepPattern = regexp.MustCompile(`([^.\[]+)(\[(?:"(?:[^"\\]|\\.)*"|[^\]]*)\])?`)

// SplitSteps takes an address or a reference apart at its dots.
func SplitSteps(address string) []Step {
	var steps []Step
	for _, match := range stepPattern.FindAllStringSubmatch(address, -1) {
		steps = append(steps, Step{Name: match[1], Key: match[2]})
	}
	return steps
}

// JoinSteps undoes SplitSteps.
func JoinSteps(steps []Step) string {
	parts := make([]string, len(steps))
	for i, s := range steps {
		parts[i] = s.Name + s.Key
	}
	return strings.Join(parts, ".")
}

func joinAddress(module, rest string) string {
	if module == "" {
		return rest
	}
	return module + "." + rest
}

// SplitAddress takes the address of a resource instance apart.
func SplitAddress(address string) (module, block, key string) {
	steps := SplitSteps(address)
	start := 0
	for start+2 < len(steps) && steps[start].Name == "module" {
		start += 2
	}
	if last := len(steps) - 1; last >= 0 {
		key, steps[last].Key = steps[last].Key, ""
	}
	return JoinSteps(steps[:start]), JoinSteps(steps[start:]), key
}

// splitModule returns the parent of a module instance, and the call in it.
func splitModule(module string) (parent string, call Step) {
	steps := SplitSteps(module)
	if len(steps) < 2 {
		return "", Step{}
	}
	return JoinSteps(steps[:len(steps)-2]), steps[len(steps)-1]
}
