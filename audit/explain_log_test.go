package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/text"
)

const encodedMessage = "ENCODED-MESSAGE"

// logLine is what the controller logs when AWS refuses a role's call.
func logLine(role, action, resource string) string {
	return fmt.Sprintf(`{"level":"ERROR","error":"api error UnauthorizedOperation: You are not authorized to perform this operation. `+
		`User: arn:aws:sts::%s:assumed-role/%s/17 is not authorized to perform: %s on resource: %s because no identity-based policy `+
		`allows the %[3]s action. Encoded authorization failure message: %[5]s"}`+"\n", accounttest.ID, role, action, resource, encodedMessage)
}

func TestExplainAnAction(t *testing.T) {
	c := newStaging()
	c.AddStatements(`{"Effect":"Deny","Action":"ec2:RunInstances","Resource":"arn:aws:ec2:*:*:subnet/*"}`)
	for action, want := range map[string]struct {
		verdict        iam.Verdict
		resource, note string
	}{
		"ec2:runinstances": {iam.Denied, "subnet/" + c.Subnet, "(cannot-launch)"},
		"iam:PassRole":     {iam.Allowed, c.NodeRole, ""},
		"s3:GetObject":     {iam.Denied, "any", "is a guess"},
	} {
		e, notes := explain(t, offline(c), action)
		if e.Verdict != want.verdict || !strings.HasSuffix(e.Resource, want.resource) || !strings.Contains(notes, want.note) {
			t.Errorf("%s is %s on %s; notes: %s", action, e.Verdict, e.Resource, notes)
		}
	}
}

func TestExplainLogGivesEachCauseOnce(t *testing.T) {
	c := newStaging()
	setNodes(c, 4, func(i int, node *snapshot.Instance) { node.Tags["keep"] = fmt.Sprint(i < 3) })
	c.AddStatements(`{"Effect":"Deny","Action":"ec2:TerminateInstances","Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/keep":"true"}}}`)
	terminating := func(role, id string) string {
		return logLine(role, "ec2:TerminateInstances", c.ARN("ec2", c.RegionName, "instance/"+id))
	}
	nodes, log := c.Nodes(), "not a refusal\n"
	for _, node := range nodes {
		log += strings.Repeat("[pod/karpenter-1/controller] "+terminating(controller, node.ID), 2)
	}
	log += terminating(controller, "i-0123456789abcdef0") + terminating("another", nodes[0].ID) +
		logLine(controller, "iam:PassRole", c.RoleARN("new-node")) + "UnauthorizedOperation: You are not authorized to perform this operation.\n"

	explanations, err := ExplainLog(t.Context(), offline(c), []byte(log))
	if err != nil {
		t.Fatal(err)
	}
	wanted := [][]string{
		{`"verdict": "denied"`, "Node " + nodes[0].ID, "same refusal for " + nodes[1].ID + ", " + nodes[2].ID + "."},
		{`"verdict": "allowed"`, "Node " + nodes[3].ID, "The log disagrees"},
		{"i-0123456789abcdef0, which is not among the nodes"},
		{"role another of account"},
		{`"verdict": "denied"`, `"resource": "` + c.RoleARN("new-node"), "lack of an Allow in the identity policy"},
		{"1 line with a refusal that names no action"},
	}
	if len(explanations) != len(wanted) {
		t.Fatalf("got %d explanations, want %d", len(explanations), len(wanted))
	}
	for i, e := range explanations {
		got, _ := text.MarshalJSON(e)
		for _, part := range wanted[i] {
			if !strings.Contains(string(got), part) || strings.Contains(string(got), encodedMessage) {
				t.Errorf("explanation %d lacks %q, or quotes the log:\n%s", i, part, got)
			}
		}
	}
}

func TestParseLogLine(t *testing.T) {
	for line, want := range map[string]loggedRefusal{
		`{"id":"i-0123456789abcdef0","error":"operation error EC2: TerminateInstances, api error UnauthorizedOperation: You are not authorized to perform this operation."}`: {
			Denial: snapshot.Denial{Action: "ec2:TerminateInstances"}, instance: "i-0123456789abcdef0",
		},
		`operation error EC2: DescribeImages, get credentials: operation error STS: AssumeRoleWithWebIdentity, api error AccessDenied`: {
			Denial: snapshot.Denial{Action: "sts:AssumeRoleWithWebIdentity"},
		},
		`{"error":"AccessDenied: User: arn:aws-cn:sts::123456789012:assumed-role/k/1 is not authorized to perform: sqs:receivemessage on resource: \"arn:aws-cn:sqs:cn-north-1:123456789012:q\" with an explicit deny in a service control policy\n"}`: {
			Denial:  snapshot.Denial{Action: "sqs:ReceiveMessage", Resource: "arn:aws-cn:sqs:cn-north-1:123456789012:q", Layer: iam.SCP, Explicit: true},
			account: "123456789012", role: "k",
		},
	} {
		got, _ := parseLog([]byte(line))
		if diff := cmp.Diff([]loggedRefusal{want}, got, cmp.AllowUnexported(want)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", line, diff)
		}
	}
}
