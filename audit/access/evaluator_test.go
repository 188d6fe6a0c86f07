package access_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

const (
	roleARN  = "arn:aws:iam::111122223333:role/controller"
	allowEC2 = `{"Statement":{"Effect":"Allow","Action":"ec2:*","Resource":"*"}}`
)

var terminate = iam.Request{Action: "ec2:TerminateInstances", Resource: "arn:aws:ec2:eu-west-1:111122223333:instance/i-1"}

func layer(kind iam.LayerKind, document string) access.Layer {
	return access.Layer{Kind: kind, Policies: []snapshot.Policy{{Name: "main", Document: document}}}
}

func TestSimulatorStandsInForUnreadSCPs(t *testing.T) {
	parser := new(access.Parser)
	p := parser.Session(access.Session{ARN: roleARN, SCPsUnread: true, Layers: []access.Layer{layer(iam.Identity, allowEC2)}})
	first := access.NewEvaluator(parser, nil)
	first.Decide(p, iam.Request{Action: "iam:PassRole"}) // denied anyway, so not worth a question
	if verdict := first.Decide(p, terminate).Verdict; verdict != iam.Unknown || len(first.Questions()) != 1 {
		t.Fatalf("with no answer: got %s and the questions %v", verdict, first.Questions())
	}

	type answer = snapshot.Lookup[snapshot.Simulation]
	for name, tt := range map[string]struct {
		answer  answer
		verdict iam.Verdict
		reason  iam.ReasonKind
	}{
		"allowed":              {snapshot.Have(snapshot.Simulation{AllowedByOrganization: true}), iam.Allowed, iam.Grant},
		"denied":               {snapshot.Have(snapshot.Simulation{}), iam.Unknown, iam.SimulatedDeny},
		"told nothing of SCPs": {snapshot.Have(snapshot.Simulation{Allowed: true, OrganizationOmitted: true}), iam.Unknown, iam.Unread},
		"the call failed":      {answer{}, iam.Unknown, iam.Unread},
	} {
		e := access.NewEvaluator(parser, map[string]answer{first.Questions()[0].Key(): tt.answer})
		trace := e.Trace(p, terminate)
		if d := trace.Decision; d.Verdict != tt.verdict || d.Reasons[0].Kind != tt.reason || (trace.Simulated == iam.Denied) != (tt.reason == iam.SimulatedDeny) || len(e.Questions()) > 0 {
			t.Errorf("%s: got %+v and the questions %v", name, trace, e.Questions())
		}
	}
}

func TestSamplesAreWhatTheSimulatorCanCheck(t *testing.T) {
	parser := new(access.Parser)
	identity := layer(iam.Identity, allowEC2)
	p := parser.Session(access.Session{ARN: roleARN, Layers: []access.Layer{identity}})
	limited := parser.Session(access.Session{ARN: roleARN + "-2", Layers: []access.Layer{identity, layer(iam.Session, `{"Statement":[]}`)}})
	e := access.NewEvaluator(parser, nil)
	e.KeepSamples()
	e.Decide(limited, terminate)
	e.Decide(p, iam.Request{Action: "ec2:RunInstances"})
	e.Decide(p, iam.Request{Action: "sts:AssumeRole", Resource: roleARN}, layer(iam.Trust, "{}"))
	e.Decide(p, terminate)
	e.Decide(p, iam.Request{Action: terminate.Action, Resource: terminate.Resource + "0"})

	got := e.Samples()
	for i := range got {
		got[i].Question.Context = nil
	}
	want := []access.Sample{{Question: snapshot.Question{Role: roleARN, Action: terminate.Action, Resource: terminate.Resource}, Allowed: true}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPolicyThatCannotBeParsedIsUnread(t *testing.T) {
	const trust = `{"Statement":{"Effect":"Allow","Action":"*","Principal":"*"}}`
	parser := new(access.Parser)
	layers := []access.Layer{layer(iam.Trust, trust), layer(iam.Identity, trust), layer(iam.Boundary, "")}
	if errs := parser.Errors("controller", layers...); len(errs) != 1 || !strings.HasPrefix(errs[0].Error(), "main of controller: statement 1") {
		t.Errorf("got %v", errs)
	}
	p := parser.Session(access.Session{ARN: roleARN, Layers: layers[1:2]})
	if d := access.NewEvaluator(parser, nil).Decide(p, terminate); d.Verdict != iam.Unknown {
		t.Errorf("got %+v", d)
	}
}

func TestASearchAsksTheSimulatorAboutOneWitness(t *testing.T) {
	parser := new(access.Parser)
	p := parser.Session(access.Session{ARN: roleARN, SCPsUnread: true, Layers: []access.Layer{layer(iam.Identity, allowEC2)}})
	query := iam.Query{Action: terminate.Action, Resource: "arn:aws:ec2:eu-west-1:111122223333:instance/i-*"}
	another := terminate
	another.Resource += "2"

	for _, organizationAllows := range []bool{true, false} {
		answers := map[string]snapshot.Lookup[snapshot.Simulation]{}
		for {
			e := access.NewEvaluator(parser, answers)
			reaches, questions := e.Search(p, query, terminate, another), e.Questions()
			if len(questions) == 0 {
				if len(reaches) != 1 || len(reaches[0].Known) != 2 || organizationAllows != (reaches[0].Verdict == iam.Allowed) {
					t.Errorf("got %+v", reaches)
				}
				break
			}
			if len(questions) != 1 || reaches[0].Verdict != iam.Unknown {
				t.Fatalf("got %+v and the questions %v", reaches, questions)
			}
			answers[questions[0].Key()] = snapshot.Have(snapshot.Simulation{AllowedByOrganization: organizationAllows})
		}
		if len(answers) != 1 {
			t.Errorf("asked %d questions, want one", len(answers))
		}
	}
}
