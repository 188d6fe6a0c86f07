package awstest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// trailHandlers take every event in the snapshot to be recent, and each role to have one session
// for each cluster.
var trailHandlers = map[string]handler{
	"LookupEvents": func(r *request) any {
		var input struct {
			LookupAttributes []struct{ AttributeKey, AttributeValue string }
			MaxResults       int
		}
		_ = json.Unmarshal(r.body, &input) // the SDK wrote it
		events := r.trailEvents()
		for _, wanted := range input.LookupAttributes {
			events = lists.Filter(events, func(e snapshot.Event) bool { return lookupAttributes(e)[wanted.AttributeKey] == wanted.AttributeValue })
		}
		r.Params.Set("MaxResults", strconv.Itoa(input.MaxResults))
		events, next := page(r, events, "NextToken", "MaxResults")
		return object{"NextToken": next, "Events": lists.Map(events, func(event snapshot.Event) object {
			record, _ := json.Marshal(r.trailRecord(event))
			return object{"CloudTrailEvent": string(record)}
		})}
	},
}

// trailEvents returns the region's events, the newest first. IAM's are all in its own region.
func (r *request) trailEvents() []snapshot.Event {
	var events []snapshot.Event
	for _, name := range lists.Keys(r.caller.Regions) {
		events = append(events, lists.Filter(r.caller.Regions[name].Events.Value, func(e snapshot.Event) bool {
			if strings.HasPrefix(e.Action, "iam:") {
				return r.Region == iam.EndpointRegion(r.caller.Partition)
			}
			return r.Region == name
		})...)
	}
	slices.SortStableFunc(events, func(x, y snapshot.Event) int { return y.At.Compare(x.At) })
	return events
}

func lookupAttributes(event snapshot.Event) map[string]string {
	service, name, _ := strings.Cut(event.Action, ":")
	attributes := map[string]string{
		"EventName": name, "EventSource": service + ".amazonaws.com", "ResourceName": event.Target, "Username": "session-of-" + iam.NameOf(event.Role) + event.Cluster,
	}
	if event.ServiceAccount != "" {
		attributes["Username"], attributes["ResourceName"] = "system:serviceaccount:"+string(event.ServiceAccount), event.Role
	}
	return attributes
}

func (r *request) trailRecord(event snapshot.Event) object {
	attributes := lookupAttributes(event)
	session := r.caller.ARN("sts", "", "assumed-role/"+iam.NameOf(event.Role)+"/"+attributes["Username"])
	record := object{
		"eventName": attributes["EventName"], "eventSource": attributes["EventSource"], "eventTime": event.At, "awsRegion": r.Region,
		"errorCode": event.ErrorCode, "userAgent": cmp.Or(event.UserAgent, event.InvokedBy, "aws-sdk-go"),
		"userIdentity": object{"arn": session, "invokedBy": event.InvokedBy, "sessionContext": object{"sessionIssuer": object{"arn": event.Role}}},
	}
	if event.ServiceAccount != "" {
		record["userIdentity"] = object{"userName": attributes["Username"]}
	}
	switch resource := attributes["ResourceName"]; {
	case strings.HasPrefix(resource, "i-"):
		record["requestParameters"] = object{"instancesSet": object{"items": []object{{"instanceId": resource}}}}
	case resource != "":
		record["resources"] = []object{{"ARN": resource}}
	case event.Action == "ec2:DescribeInstances" && event.Cluster != "":
		filter := object{"name": "tag:eks:eks-cluster-name", "valueSet": object{"items": []object{{"value": event.Cluster}}}}
		record["requestParameters"] = object{"filterSet": object{"items": []object{filter}}}
	}
	if denial := event.Denial; denial.Action != "" {
		record["errorMessage"] = fmt.Sprintf("User: %s is not authorized to perform: %s on resource: %s %s", session, denial.Action, cmp.Or(denial.Resource, "*"), blame(denial))
	}
	return record
}

func blame(denial snapshot.Denial) string {
	policy := map[iam.LayerKind]string{
		iam.Identity: "identity-based policy", iam.SCP: "service control policy", iam.EndpointPolicy: "VPC endpoint policy",
	}[denial.Layer]
	switch {
	case policy == "":
		return ""
	case denial.Explicit:
		return "with an explicit deny in a " + policy
	}
	return "because no " + policy + " allows the " + denial.Action + " action"
}
