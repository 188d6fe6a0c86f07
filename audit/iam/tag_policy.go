package iam

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// tagRule is one entry of an effective tag policy.
type tagRule struct {
	// Key has the one capitalization that complies.
	Key string `json:"tag_key"`
	// Values is nil if any complies.
	Values []string `json:"tag_value"`
	// EnforcedFor holds resource types, such as ec2:instance.
	EnforcedFor []string `json:"enforced_for"`
}

// taggingActions holds, by service, the action that IAM also checks when a resource
// is created with tags.
var taggingActions = map[string]string{"ec2": "ec2:CreateTags", "iam": "iam:TagInstanceProfile"}

// A tag policy's only wildcard is *, and it has no variables.
var escapeTagValue = strings.NewReplacer("?", "${?}", "$", "${$}")

// tagDeny is a Deny statement as JSON.
type tagDeny struct {
	Sid, Effect      string
	Action, Resource []string
	// Condition holds values by operator and key.
	Condition map[string]map[string][]string
}

// parseTagPolicy reads an effective tag policy as the Deny statements that have the
// same effect. It refuses a wrong value or capitalization, and never a missing tag.
func parseTagPolicy(document []byte) (*Policy, error) {
	var effective struct {
		Tags map[string]tagRule `json:"tags"`
	}
	if err := json.Unmarshal(document, &effective); err != nil {
		return nil, err
	}
	var denies []tagDeny
	for _, name := range lists.Keys(effective.Tags) {
		denies = append(denies, effective.Tags[name].denies(name)...)
	}
	translated, err := json.Marshal(struct {
		Version   string
		Statement []tagDeny
	}{versionWithVariables, denies})
	if err != nil {
		return nil, err
	}
	return Parse(translated)
}

func (r tagRule) denies(name string) []tagDeny {
	wrongCase := tagDeny{Sid: name, Effect: "Deny"}
	for _, enforced := range r.EnforcedFor {
		service, resourceType, _ := strings.Cut(enforced, ":")
		resource := resourceType + "/*"
		if resourceType == "ALL_SUPPORTED" || resourceType == "*" {
			resource = "*"
		}
		if action := taggingActions[service]; action != "" {
			wrongCase.Action = append(wrongCase.Action, action)
			wrongCase.Resource = append(wrongCase.Resource, "arn:*:"+service+":*:*:"+resource)
		}
	}
	if len(wrongCase.Action) == 0 {
		return nil
	}
	// IAM finds a request's tag in any case, and compares aws:TagKeys exactly.
	key := cmp.Or(r.Key, strings.ToLower(name))
	tag, wrongValue := "aws:RequestTag/"+key, wrongCase
	present := map[string][]string{tag: {"false"}}
	wrongCase.Condition = map[string]map[string][]string{"Null": present, "ForAllValues:StringNotEquals": {"aws:TagKeys": {key}}}
	if r.Values == nil {
		return []tagDeny{wrongCase}
	}
	wrongValue.Condition = map[string]map[string][]string{"Null": present}
	if len(r.Values) > 0 {
		wrongValue.Condition["StringNotLike"] = map[string][]string{tag: lists.Map(r.Values, escapeTagValue.Replace)}
	}
	return []tagDeny{wrongValue, wrongCase}
}
