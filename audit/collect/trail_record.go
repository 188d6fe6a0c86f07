package collect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// trailRecord is the part of a CloudTrail record that is used. The request and the
// reply differ in shape from call to call, so each is decoded only where it is needed.
type trailRecord struct {
	Name         string    `json:"eventName"`
	Source       string    `json:"eventSource"`
	Time         time.Time `json:"eventTime"`
	Region       string    `json:"awsRegion"`
	UserAgent    string    `json:"userAgent"`
	ErrorCode    string    `json:"errorCode"`
	ErrorMessage string    `json:"errorMessage"`
	Identity     struct {
		ARN       string `json:"arn"`
		UserName  string `json:"userName"`
		InvokedBy string `json:"invokedBy"`
		Session   struct {
			Issuer struct {
				ARN string `json:"arn"`
			} `json:"sessionIssuer"`
		} `json:"sessionContext"`
	} `json:"userIdentity"`
	Resources []struct {
		ARN string `json:"ARN"`
	} `json:"resources"`
	Request jsontext.Value `json:"requestParameters"`
	Reply   jsontext.Value `json:"responseElements"`
}

// events returns the record as one event, or as one for each instance that it names
// or each refusal in its fleet. It returns none for a call that no role made.
func (r trailRecord) events() []snapshot.Event {
	service, _, _ := strings.Cut(r.Source, ".")
	if service == "pricelist" { // its actions have another prefix
		service = "pricing"
	}
	event := snapshot.Event{
		Role: r.Identity.Session.Issuer.ARN, Action: service + ":" + r.Name, At: r.Time.UTC(),
		InvokedBy: r.Identity.InvokedBy, ErrorCode: r.ErrorCode,
	}
	if karpenter.VersionInUserAgent(r.UserAgent) != "" {
		event.UserAgent = r.UserAgent
	}
	if event.Refused() {
		event.Denial = snapshot.ParseDenial(r.ErrorMessage)
	}
	if event.UserAgent != "" {
		event.Cluster, event.Subject = r.purpose(event)
	}
	switch event.Action {
	case "sts:AssumeRole":
		event.Target = cmp.Or(r.assumedRole(), event.Denial.Resource)
		if event.InvokedBy == snapshot.PodIdentityService {
			event.Role = cmp.Or(event.Role, event.Target)
		}
	case "sts:AssumeRoleWithWebIdentity":
		if subject, isPod := strings.CutPrefix(r.Identity.UserName, "system:serviceaccount:"); isPod {
			event.Role, event.ServiceAccount = r.assumedRole(), snapshot.ServiceAccount(subject)
		}
	}
	if event.Role == "" {
		return nil
	}

	var events []snapshot.Event
	switch {
	case event.UserAgent == "": // the details of other programs' calls are of no use
	case event.Action == "ec2:CreateFleet":
		events = r.fleetErrors(event)
	case event.Action == "ec2:TerminateInstances", event.Action == "ec2:CreateTags":
		for _, id := range r.instances() {
			event.Target = id
			events = append(events, event)
		}
	}
	if len(events) == 0 {
		return []snapshot.Event{event}
	}
	return events
}

// session returns the name of the caller's role session, which is the event's user name.
func (r trailRecord) session() string {
	if !strings.Contains(r.Identity.ARN, ":assumed-role/") {
		return ""
	}
	return iam.NameOf(r.Identity.ARN)
}

// decoded returns as much of a request or reply as has the shape of T.
func decoded[T any](value jsontext.Value) (part T) {
	_ = json.Unmarshal(value, &part) // what has another shape stays empty
	return part
}

// assumedRole also looks in the resources, since STS may leave out a refused request.
func (r trailRecord) assumedRole() string {
	role := decoded[struct {
		ARN string `json:"roleArn"`
	}](r.Request).ARN
	if role == "" && len(r.Resources) > 0 {
		return r.Resources[0].ARN
	}
	return role
}

func (r trailRecord) instances() []string {
	type set struct {
		Items []struct {
			Instance string `json:"instanceId"`
			Resource string `json:"resourceId"`
		} `json:"items"`
	}
	request := decoded[struct {
		Instances set `json:"instancesSet"`
		Resources set `json:"resourcesSet"`
	}](r.Request)
	var ids []string
	for _, item := range slices.Concat(request.Instances.Items, request.Resources.Items) {
		ids = append(ids, cmp.Or(item.Instance, item.Resource))
	}
	return lists.Filter(ids, func(id string) bool { return strings.HasPrefix(id, "i-") })
}

// fleetErrors returns the errors of a fleet that launched nothing. One that launched
// an instance has succeeded, even if some of its choices were refused.
func (r trailRecord) fleetErrors(call snapshot.Event) []snapshot.Event {
	type fleetError struct {
		Code    string `json:"errorCode"`
		Message string `json:"errorMessage"`
	}
	reply := decoded[struct {
		Fleet struct {
			Errors    jsontext.Value `json:"errorSet"`
			Instances jsontext.Value `json:"fleetInstanceSet"`
		} `json:"CreateFleetResponse"`
	}](r.Reply).Fleet
	if len(items[struct{}](reply.Instances)) > 0 {
		return nil
	}
	return lists.Map(items[fleetError](reply.Errors), func(e fleetError) snapshot.Event {
		event := call
		event.ErrorCode, event.InFleet = e.Code, true
		switch {
		case event.LacksSpotRole():
			event.Denial.Action = "iam:CreateServiceLinkedRole"
		case event.Refused():
			event.Denial = snapshot.ParseDenial(e.Message)
			event.Denial.Action = cmp.Or(event.Denial.Action, "ec2:RunInstances") // the call that a fleet makes
		}
		return event
	})
}

// items reads a list that CloudTrail converted from XML: "" if it is empty, and
// otherwise an object whose "item" is the only one or an array.
func items[T any](set jsontext.Value) []T {
	item := decoded[struct {
		Item jsontext.Value `json:"item"`
	}](set).Item
	if item.Kind() == '{' {
		return []T{decoded[T](item)}
	}
	return decoded[[]T](item)
}
