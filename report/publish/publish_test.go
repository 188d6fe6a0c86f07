package publish_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/publish"
)

const (
	prod    = "111122223333"
	staging = "444455556666"
	rule    = "cannot-terminate"
)

var scanTime = time.Date(2026, 3, 14, 9, 0, 0, 0, time.UTC)

// scan is the report on one cluster, with a failure for each ID.
func scan(account string, ids ...string) *report.Report {
	r := &report.Report{
		ScannedAt: scanTime,
		Scope:     report.Scope{Accounts: []report.Account{{ID: account, Partition: "aws", Regions: []string{"us-east-1"}}}},
		Clusters:  []report.Cluster{{Account: account, Region: "us-east-1", Name: "web", Checks: map[string]report.Status{rule: report.Pass}}},
		Rules:     []report.Rule{{ID: rule, Title: "Karpenter cannot terminate its nodes", Severity: report.Critical}},
	}
	for _, id := range ids {
		r.Clusters[0].Checks[rule] = report.Fail
		r.Findings = append(r.Findings, report.Finding{
			ID: id, Rule: rule, Severity: report.Critical, Status: report.Fail,
			Account: account, Region: "us-east-1", Cluster: "web", Message: "Nodes are stranded.",
		})
	}
	r.Finish()
	return r
}

func assumeRoleDenied(account string) *report.Report {
	r := &report.Report{ScannedAt: scanTime, Gaps: []report.Gap{{Account: account, Operation: "sts:AssumeRole", Error: "AccessDenied"}}}
	r.Finish()
	return r
}

// deployment has every sink on.
type deployment struct {
	*fakeAWS
	t     *testing.T
	cfg   aws.Config
	sinks publish.Sinks
	log   bytes.Buffer
}

func newDeployment(t *testing.T) *deployment {
	t.Helper()
	r := &deployment{t: t}
	r.fakeAWS, r.cfg = startAWS(t)
	folder, err := publish.ParseLocation(r.cfg, "s3://bucket/audit/")
	if err != nil {
		t.Fatal(err)
	}
	r.sinks = publish.Sinks{Reports: folder, SecurityHub: true, TopicARN: "arn:aws:sns:eu-west-1:999988887777:news", MetricsNamespace: "audit", Log: &r.log}
	return r
}

// publishes and fails each run in a new process.
func (r *deployment) publishes(scanned *report.Report) {
	r.t.Helper()
	if err := publish.New(r.cfg, r.sinks).Publish(r.t.Context(), scanned); err != nil {
		r.t.Fatal(err)
	}
}

func (r *deployment) fails(scanned *report.Report, saying string) {
	r.t.Helper()
	if err := publish.New(r.cfg, r.sinks).Publish(r.t.Context(), scanned); err == nil || !strings.Contains(err.Error(), saying) {
		r.t.Fatalf("got %v, want an error saying %q", err, saying)
	}
}

// outcome is what the sinks hold. Latest and Hub are by finding.
type outcome struct {
	Latest, Hub states
	Messages    int
}

type states = map[string]string

func (r *deployment) holds(want outcome) {
	r.t.Helper()
	got := outcome{Latest: states{}, Hub: states{}, Messages: len(r.messages)}
	for key, data := range r.objects {
		if latest, err := report.Read(data); err == nil && strings.HasPrefix(key, "latest/") {
			for _, f := range slices.Concat(latest.Findings, latest.Resolved) {
				got.Latest[f.ID] = string(f.Change)
			}
		}
	}
	for id, f := range r.imported {
		got.Hub[id] = f.RecordState
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Fatalf("(-want +got):\n%s", diff)
	}
}

func TestLifeOfAFinding(t *testing.T) {
	r := newDeployment(t)
	r.publishes(scan(prod, "a"))
	r.holds(outcome{states{"a": "new"}, states{"a": "ACTIVE"}, 1})
	if f := r.imported["a"]; f.AWSAccountID != scannerAccount || f.ProductFields["karpaudit/Account"] != prod ||
		f.ProductARN != "arn:aws:securityhub:eu-west-1:999988887777:product/999988887777/default" {
		t.Errorf("imported as %+v", f)
	}

	clear(r.imported)
	r.publishes(scan(prod, "a"))
	r.holds(outcome{states{"a": "unchanged"}, states{"a": "ACTIVE"}, 1})

	for range 2 {
		r.publishes(assumeRoleDenied(prod))
		r.holds(outcome{states{"a": "carried"}, states{"a": "ACTIVE"}, 2})
	}
	if got := r.messages[1].Get("Subject"); got != "karpaudit: the scan turned incomplete" {
		t.Errorf("subject %q", got)
	}

	r.publishes(scan(prod))
	r.holds(outcome{states{"a": "resolved"}, states{"a": "ARCHIVED"}, 2})
	r.publishes(scan(prod, "a"))
	r.holds(outcome{states{"a": "new"}, states{"a": "ACTIVE"}, 3})
}

func TestAccountsAreKeptApart(t *testing.T) {
	r := newDeployment(t)
	both, other := scan(prod, "a"), scan(staging, "b")
	both.Scope.Accounts = append(both.Scope.Accounts, other.Scope.Accounts...)
	both.Clusters, both.Findings = append(both.Clusters, other.Clusters...), append(both.Findings, other.Findings...)
	r.publishes(both)
	r.publishes(scan(staging))
	r.holds(outcome{states{"a": "new", "b": "resolved"}, states{"a": "ACTIVE", "b": "ARCHIVED"}, 1})

	dated := r.objects["reports/account="+prod+"/day=2026-03-14/report.json"]
	if bytes.Count(dated, []byte("\n")) != 1 || bytes.Contains(dated, []byte(staging)) {
		t.Errorf("want one line about one account, got %s", dated)
	}
}

func TestAFailedSinkStopsNoOtherAndIsMadeUpFor(t *testing.T) {
	for call, during := range map[string]outcome{
		"hub":          {states{"a": "resolved", "b": "new"}, states{"a": "ACTIVE"}, 2},
		"sns":          {states{"a": "resolved", "b": "new"}, states{"a": "ARCHIVED", "b": "ACTIVE"}, 1},
		"PUT reports/": {states{"a": "resolved", "b": "new"}, states{"a": "ARCHIVED", "b": "ACTIVE"}, 2},
		"PUT latest/":  {states{"a": "new"}, states{"a": "ARCHIVED", "b": "ACTIVE"}, 2},
		"GET latest/":  {states{"a": "new"}, states{"a": "ACTIVE", "b": "ACTIVE"}, 2},
		"GET ":         {states{"a": "new"}, states{"a": "ACTIVE", "b": "ACTIVE"}, 1},

		"PUT state/" + prod + "/unarchived": {states{"a": "new"}, states{"a": "ARCHIVED", "b": "ACTIVE"}, 2},
	} {
		faults := []string{"denied"}
		if call == "hub" || call == "sns" || call == "GET latest/" {
			faults = append(faults, "hung")
		}
		for _, fault := range faults {
			t.Run(call+" "+fault, func(t *testing.T) {
				t.Parallel()
				r := newDeployment(t)
				r.publishes(scan(prod, "a"))
				r.log.Reset()

				if fault == "hung" {
					r.hung = call
				} else {
					r.denied = call
				}
				ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
				defer cancel()
				if publish.New(r.cfg, r.sinks).Publish(ctx, scan(prod, "b")) == nil {
					t.Fatal("the run succeeded")
				}
				r.holds(during)
				if log := r.log.String(); !strings.Contains(log, `"Failed":1`) || strings.Contains(log, "Published") {
					t.Errorf("want gauges and no heartbeat, got %s", log)
				}

				r.hung, r.denied = "", ""
				r.publishes(scan(prod, "b"))
				r.publishes(scan(prod, "b"))
				r.holds(outcome{states{"b": "unchanged"}, states{"a": "ARCHIVED", "b": "ACTIVE"}, 2})
			})
		}
	}
}

func TestARetryRepeatsNoMessageThatS3DidNotRecord(t *testing.T) {
	r := newDeployment(t)
	warm := publish.New(r.cfg, r.sinks)
	r.denied = "PUT "
	if warm.Publish(t.Context(), scan(prod, "a")) == nil {
		t.Fatal("the run succeeded")
	}
	r.denied = ""
	if err := warm.Publish(t.Context(), scan(prod, "a")); err != nil {
		t.Fatal(err)
	}
	r.publishes(scan(prod, "a"))
	r.holds(outcome{states{"a": "unchanged"}, states{"a": "ACTIVE"}, 1})
}

func TestARefusedArchivalIsRetriedUntilTheFindingReturns(t *testing.T) {
	r := newDeployment(t)
	r.publishes(scan(prod, "a", "b"))
	r.refused = "a"
	r.fails(scan(prod), "karpaudit/a: InvalidAccess")
	r.holds(outcome{states{"a": "resolved", "b": "resolved"}, states{"a": "ACTIVE", "b": "ARCHIVED"}, 1})
	r.refused = ""
	r.publishes(scan(prod, "b"))
	r.holds(outcome{states{"b": "new"}, states{"a": "ARCHIVED", "b": "ACTIVE"}, 2})
}

func TestADamagedBaselineIsLeftAlone(t *testing.T) {
	const key, damaged = "latest/" + prod + ".json", `{"schemaVersion": 1, "findi`
	r := newDeployment(t)
	r.objects[key] = []byte(damaged)
	r.fails(scan(prod, "a"), "delete it")
	if string(r.objects[key]) != damaged || len(r.imported) != 1 || r.imported["a"].RecordState != "ACTIVE" {
		t.Errorf("latest is %s, and the hub has %v", r.objects[key], r.imported)
	}
}

func TestASlowRunDoesNotReopenWhatALaterOneClosed(t *testing.T) {
	r := newDeployment(t)
	r.publishes(scan(prod, "a"))
	later := scan(prod)
	later.ScannedAt = scanTime.Add(time.Minute)
	r.publishes(later)
	before := maps.Clone(r.objects)

	r.fails(scan(prod, "a"), "later scan")
	r.holds(outcome{states{"a": "resolved"}, states{"a": "ARCHIVED"}, 1})
	if diff := cmp.Diff(before, r.objects); diff != "" {
		t.Errorf("the bucket changed:\n%s", diff)
	}
}

func TestARunThatOverlapsAnotherDoesNotOverwriteIt(t *testing.T) {
	const key = "latest/" + prod + ".json"
	r := newDeployment(t)
	r.before = func(call string) {
		if call == "PUT "+key {
			r.objects[key] = append(r.objects[key], ' ')
		}
	}
	r.fails(scan(prod, "a"), "PreconditionFailed")
	r.objects[key], _ = json.Marshal(scan(prod, "b"))
	r.fails(scan(prod, "a"), "PreconditionFailed")
}

func TestWhatIsAnnounced(t *testing.T) {
	r := newDeployment(t)
	for i, step := range []struct {
		status   report.Status
		complete bool
		subject  string
	}{
		{report.Waived, true, ""},
		{report.Unknown, false, "karpaudit: the scan turned incomplete"},
		{report.Unknown, true, "karpaudit: 1 new finding (critical)"},
		{report.Fail, true, "karpaudit: 1 new finding (critical)"},
		{report.Unknown, true, ""},
		{report.Fail, true, ""},
		{report.Waived, true, ""},
		{report.Fail, false, "karpaudit: 1 new finding (critical); the scan turned incomplete"},
	} {
		scanned := scan(prod, "a")
		scanned.Findings[0].Status = step.status
		if !step.complete {
			scanned.Gaps = []report.Gap{{Operation: "organizations:ListRoots"}}
		}
		r.messages = nil
		r.publishes(scanned)
		var subjects []string
		for _, message := range r.messages {
			subjects = append(subjects, message.Get("Subject"))
		}
		if got := strings.Join(subjects, "\n"); got != step.subject {
			t.Errorf("step %d: got %q, want %q", i+1, got, step.subject)
		}
	}
}

func TestANeighboursGapDoesNotHoldBackAnUnknown(t *testing.T) {
	for cluster, want := range map[string]string{
		"web":   "karpaudit: the scan turned incomplete",
		"batch": "karpaudit: 1 new finding (critical); the scan turned incomplete",
	} {
		r, scanned := newDeployment(t), scan(prod, "a")
		scanned.Findings[0].Status = report.Unknown
		scanned.Gaps = []report.Gap{{Account: prod, Region: "us-east-1", Cluster: cluster, Operation: "eks:DescribeCluster"}}
		r.publishes(scanned)
		if got := r.messages[0]; got.Get("Subject") != want || !strings.Contains(got.Get("Message"), cluster+" eks:DescribeCluster") {
			t.Errorf("with a gap in %s: got %v", cluster, got)
		}
	}
}

func TestAFloodFitsEveryLimit(t *testing.T) {
	r := newDeployment(t)
	r.sinks.Reports, r.sinks.TopicARN = nil, r.sinks.TopicARN+".fifo"
	var ids []string
	for i := range 130 {
		ids = append(ids, fmt.Sprint(i))
	}
	flood := scan(prod, ids...)
	for i := range flood.Findings {
		f := &flood.Findings[i]
		f.Cluster = "web\nFORGED\x1b" + strings.Repeat("😀", 1000)
		f.Message, f.Fix.Summary = f.Cluster, f.Cluster
		flood.Gaps = append(flood.Gaps, report.Gap{Account: prod, Operation: f.ID, Error: f.Cluster})
	}
	r.publishes(flood)

	body := r.messages[0].Get("Message")
	if len(body) > 256<<10 || !strings.Contains(body, "And 100 more.") || strings.Contains(body, "\nFORGED") || strings.Contains(body, "\x1b") {
		t.Errorf("message of %d bytes:\n%.300s", len(body), body)
	}
	if len(r.imported) != len(ids) || r.messages[0].Get("MessageGroupId") == "" {
		t.Errorf("imported %d findings, sent %v", len(r.imported), slices.Collect(maps.Keys(r.messages[0])))
	}
}

func TestMetricsKeepCountingWhatCouldNotBeJudgedAgain(t *testing.T) {
	r := newDeployment(t)
	r.publishes(scan(prod, "a"))
	r.log.Reset()
	r.publishes(assumeRoleDenied(prod))

	want := `{"_aws":{"Timestamp":0,"CloudWatchMetrics":[{"Namespace":"audit","Dimensions":[["Account"]],"Metrics":[` +
		`{"Name":"Critical","Unit":"Count"},{"Name":"Failed","Unit":"Count"},{"Name":"Gaps","Unit":"Count"},{"Name":"Unknown","Unit":"Count"}]}]},` +
		`"Account":"111122223333","Critical":1,"Failed":1,"Gaps":1,"Unknown":0}
{"_aws":{"Timestamp":0,"CloudWatchMetrics":[{"Namespace":"audit","Dimensions":[[]],"Metrics":[{"Name":"Published","Unit":"Count"}]}]},"Published":1}
`
	if diff := cmp.Diff(want, regexp.MustCompile(`\d{13}`).ReplaceAllString(r.log.String(), "0")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestClosedRegionWithAKnownClusterStaysAGap(t *testing.T) {
	r := newDeployment(t)
	r.publishes(scan(prod))
	for run := range 2 {
		closed := &report.Report{ScannedAt: scanTime, Scope: report.Scope{Accounts: []report.Account{{ID: prod, ClosedRegions: []string{"us-east-1"}}}}}
		closed.Finish()
		r.publishes(closed)
		if closed.Complete || len(closed.Gaps) != 1 || closed.Gaps[0].Cluster != "web" {
			t.Fatalf("in run %d the gaps are %v", run, closed.Gaps)
		}
	}
}
