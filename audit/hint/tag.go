package hint

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/internal/lists"
)

var (
	tagConditionKey = regexp.MustCompile(`(?i):(Resource|Request)Tag/(.*)$`)
	punctuation     = regexp.MustCompile(`[^a-z0-9]`)
)

// forAbsentTag explains a condition on a tag that the request does not have.
func forAbsentTag(test iam.Test, request iam.Request, notes map[string]karpenter.TagNote) string {
	match := tagConditionKey.FindStringSubmatch(test.Key)
	if match == nil || len(test.Found) > 0 {
		return ""
	}
	onRequest, key := strings.EqualFold(match[1], "Request"), match[2]
	switch {
	case onRequest && len(request.RequestTags) == 0:
		return fmt.Sprintf("%s carries no request tags. The resource's own tags are under aws:ResourceTag/%s.", request.Action, key)
	case !onRequest && len(request.ResourceTags) == 0 && len(request.RequestTags) > 0:
		return fmt.Sprintf("A resource being created has no tags yet. Those asked for are under aws:RequestTag/%s.", key)
	case hasWildcard(key):
		return "A condition key takes no wildcards: this one names a tag with a literal * or ? in it."
	case onRequest:
		return forMissingKey(key, request.RequestTags, notes[key])
	}
	return forMissingKey(key, request.ResourceTags, notes[key])
}

// forMissingKey looks among the tags for the one that the policy's author meant.
func forMissingKey(key string, tags map[string]string, note karpenter.TagNote) string {
	present := lists.Keys(tags)
	// IAM ignores the case of a key, so only punctuation makes a different spelling.
	isRespelling := func(other string) bool { return !strings.EqualFold(other, key) && letters(other) == letters(key) }
	if other, ok := lists.Find(present, isRespelling); ok {
		return fmt.Sprintf("The tag is spelt %s here; the policy looks for %s.", other, key)
	}
	namesCluster := func(key string) bool { return strings.HasPrefix(key, karpenter.OwnedTagPrefix) }
	if other, ok := lists.Find(present, namesCluster); ok && namesCluster(key) && other != key {
		return fmt.Sprintf("The policy is for another cluster: it looks for %s, and this one has %s.", key, other)
	}
	if _, ok := tags[note.Counterpart]; ok {
		return fmt.Sprintf("The policy is for another version of Karpenter: %s. This has %s instead.", note.History, note.Counterpart)
	}
	if other, ok := lists.Find(present, func(other string) bool { return isNear(key, other) }); ok {
		return strings.TrimSpace(fmt.Sprintf("The policy looks for the tag %s, and the nearest here is %s. %s", key, other, note.WhyAbsent))
	}
	return note.WhyAbsent
}

// isNear reports whether one key is the other with a part appended, such as the
// cluster's name, or with a typing error.
func isNear(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	if len(a) > len(b) {
		a, b = b, a
	}
	if rest, ok := strings.CutPrefix(b, a); ok && rest != "" && strings.ContainsAny(rest[:1], "/-_.:") {
		return true
	}
	const lettersPerError = 6
	return a != b && levenshtein.ComputeDistance(a, b) <= min(2, len(a)/lettersPerError)
}

func letters(key string) string { return punctuation.ReplaceAllString(strings.ToLower(key), "") }
