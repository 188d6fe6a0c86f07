package collect

import (
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

func TestRefusalsOfEveryServiceAreFoundBehindOthersCalls(t *testing.T) {
	t.Parallel()
	c := accounttest.New().AddCluster(west, "prod").UseIRSA()
	c.Regions[east] = new(snapshot.Region)
	for i := range 60 {
		c.AddCall(c.RoleARN("inventory"), time.Duration(i)*time.Second).UserAgent = ""
	}
	refused := []string{"ec2:RunInstances", "iam:CreateInstanceProfile", "kms:CreateGrant", "sqs:GetQueueUrl", "sts:AssumeRoleWithWebIdentity"}
	for _, action := range refused {
		event := c.AddCall(c.Controller, 10*time.Minute)
		event.Action, event.ErrorCode = action, "AccessDenied"
		if action == "sts:AssumeRoleWithWebIdentity" {
			event.UserAgent, event.ServiceAccount = "", accounttest.ChartServiceAccount
		}
	}

	got := mustCollect(t, serve(t, c.Account), Options{}).Accounts[0].Regions[west].RoleEvents[c.Controller]
	refusals := lists.Filter(got.Value.Events, snapshot.Event.Refused)
	same(t, "refused calls", refused, lists.Set(lists.Map(refusals, func(e snapshot.Event) string { return e.Action })))
	same(t, "state", snapshot.Found, got.State)
	same(t, "cut short", false, got.Value.CutShort)
}

func TestSearchEndsWithItsAnswerOrItsAllowance(t *testing.T) {
	t.Parallel()
	c := newProd()
	for range 200 {
		c.AddCall(c.Controller, time.Minute)
	}
	server := serve(t, c.Account)
	trail := newTrail(server.Config())
	var reading trailReading

	reading.add(t.Context(), trail, ec2Events, func(events []trailEvent) bool { return len(events) > 50 })
	same(t, "calls for an answer on the second page", 2, len(server.Calls("cloudtrail:")))
	same(t, "cut short", false, reading.cutShort)

	trail.furtherPages.Store(maxFurtherPages - 1)
	reading.add(t.Context(), trail, ec2Events, func([]trailEvent) bool { return false })
	same(t, "calls with one page left", 3, len(server.Calls("cloudtrail:")))
	same(t, "cut short", true, reading.cutShort)
}

func TestParseDenial(t *testing.T) {
	t.Parallel()
	const user, role = "User: arn:aws:sts::111122223333:assumed-role/k/1 is not authorized to perform: ", "arn:aws:iam::111122223333:role/a/node"
	for message, want := range map[string]snapshot.Denial{
		"You are not authorized to perform this operation. Encoded authorization failure message: b3Bh": {},
		user + "iam:PassRole on resource: " + role + " because no identity-based policy allows the iam:PassRole action.": {
			Action: "iam:PassRole", Resource: role, Layer: iam.Identity,
		},
		user + "ec2:RunInstances with an explicit deny in a service control policy.": {Action: "ec2:RunInstances", Layer: iam.SCP, Explicit: true},
		user + "sqs:getqueueurl on resource: arn:aws:sqs:us-east-1:111122223333:q.":  {Action: "sqs:GetQueueUrl", Resource: "arn:aws:sqs:us-east-1:111122223333:q"},
		user + "kms:Decrypt because no VPC endpoint policy allows the action":        {Action: "kms:Decrypt", Layer: iam.EndpointPolicy},
		user + "iam:GetRole because no permissions boundary allows the action":       {Action: "iam:GetRole", Layer: iam.Boundary},
	} {
		same(t, message, want, snapshot.ParseDenial(message))
	}
}

func TestFleetIsRefusedOnlyIfItLaunchedNothing(t *testing.T) {
	t.Parallel()
	for instances, want := range map[string]bool{`""`: true, `{"item":{"instanceType":"m7g.large"}}`: false} {
		var record trailRecord
		err := json.Unmarshal([]byte(`{"eventName":"CreateFleet","eventSource":"ec2.amazonaws.com","userAgent":"`+accounttest.UserAgent+`",
			"userIdentity":{"sessionContext":{"sessionIssuer":{"arn":"arn:aws:iam::111122223333:role/k"}}},
			"responseElements":{"CreateFleetResponse":{"fleetInstanceSet":`+instances+`,"errorSet":{"item":[
				{"errorCode":"InsufficientInstanceCapacity"},{"errorCode":"UnauthorizedOperation"}]}}}}`), &record)
		if err != nil {
			t.Fatal(err)
		}
		same(t, "refused with the instances "+instances, want, slices.ContainsFunc(record.events(), snapshot.Event.Refused))
	}
}
