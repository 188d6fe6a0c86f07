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
		c.AddCall(c.Controller, time.Hour)
	}
	server := serve(t, c.Account)
	trail := newTrail(server.Config())
	var reading trailReading

	reading.add(t.Context(), trail, ec2Events, func(events []trailEvent) bool { return len(events) > 50 })
	same(t, "calls for an answer on the second page", 2, len(server.Calls("cloudtrail:")))
	same(t, "cut short", false, reading.cutShort)

	trail.olderPages.Store(maxOlderPages - 1)
	reading.add(t.Context(), trail, ec2Events, func([]trailEvent) bool { return false })
	same(t, "calls with one page left", 3, len(server.Calls("cloudtrail:")))
	same(t, "cut short among old calls", false, reading.cutShort)
}

func TestRecentCallsHaveAnAllowanceOfTheirOwn(t *testing.T) {
	t.Parallel()
	c := newProd()
	for range 200 {
		c.AddCall(c.Controller, 0).At = time.Now()
	}
	server := serve(t, c.Account)
	trail := newTrail(server.Config())
	trail.olderPages.Store(maxOlderPages)
	var reading trailReading

	reading.add(t.Context(), trail, ec2Events, func(events []trailEvent) bool { return len(events) > 50 })
	same(t, "calls after other searches spent the older pages", 2, len(server.Calls("cloudtrail:")))
	same(t, "cut short", false, reading.cutShort)

	search, _ := trail.searches.Get(ec2Events, nil)
	search.pagesRead = maxRecentPages
	reading.add(t.Context(), trail, ec2Events, func([]trailEvent) bool { return false })
	same(t, "cut short", true, reading.cutShort)
}

func TestEachClusterWithASharedRoleIsFollowed(t *testing.T) {
	t.Parallel()
	c := newProd().RemoveActivity()
	for _, cluster := range []string{"prod", "dev"} {
		c.AddCall(c.Controller, time.Minute).Cluster = cluster
		refusal := c.AddCall(c.Controller, 2*time.Minute)
		refusal.Action, refusal.ErrorCode, refusal.Cluster = "sqs:GetQueueUrl", "AccessDenied", cluster
	}
	for range 60 {
		c.AddCall(c.RoleARN("inventory"), 90*time.Second).Action = "s3:ListBuckets"
	}
	got := mustCollect(t, serve(t, c.Account), Options{}).Accounts[0].Regions[c.RegionName].RoleEvents[c.Controller]
	refusals := lists.Filter(got.Value.Events, snapshot.Event.Refused)
	same(t, "clusters with a refusal", []string{"dev", "prod"}, lists.Set(lists.Map(refusals, func(e snapshot.Event) string { return e.Cluster })))
}

func TestRequestNamesItsClusterAndSubject(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ action, request, refused, cluster, subject string }{
		{action: "ec2:CreateFleet", cluster: "prod", subject: "gpu/training", request: `{"CreateFleetRequest":{"TagSpecification":[{"tag":1,"Tag":[
			{"Key":"eks:eks-cluster-name","Value":"prod"},{"Key":"karpenter.k8s.aws/ec2nodeclass","Value":"gpu"},{"Key":"karpenter.sh/nodepool","Value":"training"}]}]}}`},
		{action: "ec2:RunInstances", cluster: "prod", subject: "gpu", request: `{"tagSpecificationSet":{"items":[{"tags":[
			{"key":"kubernetes.io/cluster/prod","value":"owned"},{"key":"karpenter.k8s.aws/ec2nodeclass","value":"gpu"},{"key":"karpenter.sh/nodepool","value":""}]}]}}`},
		{action: "ec2:DescribeInstances", cluster: "prod", request: `{"filterSet":{"items":[{"name":"tag-key","valueSet":{"items":[{"value":"kubernetes.io/cluster/prod"}]}}]}}`},
		{action: "ec2:DescribeSubnets", request: `{"filterSet":{"items":[{"name":"tag-key","valueSet":{"items":[{"value":"kubernetes.io/cluster/other"}]}}]}}`},
		{action: "ssm:GetParameter", subject: "golden/ami", request: `{"name":"/golden/ami"}`},
		{action: "ssm:GetParameter", subject: "golden/ami", request: `null`, refused: "arn:aws:ssm:us-east-1:111122223333:parameter/golden/ami"},
	} {
		cluster, subject := trailRecord{Request: []byte(test.request)}.purpose(snapshot.Event{Action: test.action, Denial: snapshot.Denial{Resource: test.refused}})
		same(t, test.action, []string{test.cluster, test.subject}, []string{cluster, subject})
	}
}

func TestPricingIsNamedAsInPolicies(t *testing.T) {
	t.Parallel()
	record := trailRecord{Name: "GetProducts", Source: "pricelist.amazonaws.com"}
	record.Identity.Session.Issuer.ARN = "arn:aws:iam::111122223333:role/k"
	same(t, "action", "pricing:GetProducts", record.events()[0].Action)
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
