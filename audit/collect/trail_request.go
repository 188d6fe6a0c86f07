package collect

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// purpose returns what the request of one of Karpenter's calls says of
// snapshot.Event's Cluster and Subject.
func (r trailRecord) purpose(call snapshot.Event) (cluster, subject string) {
	switch call.Action {
	case "ec2:DescribeInstances":
		return karpenter.ClusterOf(filteredTags(r.Request)), ""
	case "ec2:CreateFleet", "ec2:CreateLaunchTemplate", "ec2:RunInstances", "iam:CreateInstanceProfile":
		tags := snapshot.Tags{}
		addTags(tags, decoded[any](r.Request))
		_, pool := karpenter.PoolOf(tags)
		return karpenter.ClusterOf(tags), strings.Trim(tags[karpenter.NodeClassTag]+"/"+pool, "/")
	case "ssm:GetParameter":
		// CloudTrail may leave out a refused request, and then only the message names it.
		name := cmp.Or(decoded[struct {
			Name string `json:"name"`
		}](r.Request).Name, call.Denial.Resource)
		if _, inARN, isARN := strings.Cut(name, ":parameter/"); isARN {
			name = inARN
		}
		return "", strings.TrimPrefix(name, "/")
	}
	return "", ""
}

// addTags adds every key and value in a request. Each call nests its tags in its own
// way, and CloudTrail capitalizes the fields of some.
func addTags(tags snapshot.Tags, request any) {
	switch request := request.(type) {
	case []any:
		for _, item := range request {
			addTags(tags, item)
		}
	case map[string]any:
		for _, field := range [][2]string{{"key", "value"}, {"Key", "Value"}} {
			if key, isTag := request[field[0]].(string); isTag {
				tags[key], _ = request[field[1]].(string)
			}
		}
		for _, nested := range request {
			addTags(tags, nested)
		}
	}
}

// filteredTags returns the tags that a listing asks for. A filter on a key alone has no value.
func filteredTags(request jsontext.Value) snapshot.Tags {
	type filter struct {
		Name   string `json:"name"`
		Values struct {
			Items []struct {
				Value string `json:"value"`
			} `json:"items"`
		} `json:"valueSet"`
	}
	filters := decoded[struct {
		Set struct {
			Items []filter `json:"items"`
		} `json:"filterSet"`
	}](request).Set.Items
	tags := snapshot.Tags{}
	for _, filter := range filters {
		for _, item := range filter.Values.Items {
			if key, isTag := strings.CutPrefix(filter.Name, "tag:"); isTag {
				tags[key] = item.Value
			} else if filter.Name == "tag-key" {
				tags[item.Value] = ""
			}
		}
	}
	return tags
}
