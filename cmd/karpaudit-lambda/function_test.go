package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/report"
)

type pairs = map[string]string

// rig is the function with a bucket named b, and a scan that finds one failure.
type rig struct {
	*function
	mu      sync.Mutex
	objects pairs
	scans   []audit.Options
	output  bytes.Buffer
}

func start(t *testing.T, environment, objects pairs) (*rig, error) {
	t.Helper()
	r := &rig{objects: pairs{}}
	maps.Copy(r.objects, objects)
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	for name, value := range (pairs{
		"AWS_ENDPOINT_URL": server.URL, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull,
	}) {
		t.Setenv(name, value)
	}
	for name, value := range environment {
		t.Setenv(envPrefix+name, value)
	}
	var err error
	if r.function, err = newFunction(t.Context(), &r.output); err != nil {
		return r, err
	}
	r.scan = func(_ context.Context, o audit.Options) (*report.Report, error) {
		r.scans = append(r.scans, o)
		return &report.Report{
			ScannedAt: time.Date(2026, 3, 14, 9, 0, 0, 0, time.UTC),
			Rules:     []report.Rule{{ID: "cannot-terminate"}},
			Findings:  []report.Finding{{ID: "a", Rule: "cannot-terminate", Severity: report.Critical, Status: report.Fail, Account: "111122223333"}},
		}, nil
	}
	return r, nil
}

func mustStart(t *testing.T, environment, objects pairs) *rig {
	t.Helper()
	r, err := start(t, environment, objects)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) invoke(ctx context.Context, t *testing.T, event string) any {
	t.Helper()
	got, err := r.handle(ctx, []byte(event))
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := strings.TrimPrefix(req.URL.Path, "/b/")
	switch object, exists := r.objects[key]; {
	case req.URL.Query().Has("list-type"):
		fmt.Fprint(w, "<ListBucketResult>")
		for key := range r.objects {
			if strings.HasPrefix(key, req.URL.Query().Get("prefix")) {
				fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", key)
			}
		}
		fmt.Fprint(w, "</ListBucketResult>")
	case req.Method == http.MethodPut:
		body, _ := io.ReadAll(req.Body)
		r.objects[key] = string(body)
	case exists:
		fmt.Fprint(w, object)
	default:
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	}
}

func TestNothingIsRequired(t *testing.T) {
	r := mustStart(t, nil, nil)
	for _, event := range []string{"", "null", "{}", `{"detail-type": "Scheduled Event", "region": "us-east-1", "detail": {}}`} {
		if diff := cmp.Diff(&reply{Complete: true, Failed: 1}, r.invoke(t.Context(), t, event)); diff != "" {
			t.Errorf("event %q (-want +got):\n%s", event, diff)
		}
	}
	for _, text := range []string{`"rule":"cannot-terminate"`, "no Karpenter was found"} {
		if !strings.Contains(r.output.String(), text) {
			t.Errorf("the log lacks %s: %s", text, &r.output)
		}
	}
}

func TestAnEventOverridesTheEnvironmentOnce(t *testing.T) {
	r := mustStart(t, pairs{
		"ORG": "true", "REGIONS": "us-east-1, eu-west-1,", "ACCOUNTS": "", "SECURITY_HUB": "",
		"KARPENTER_VERSIONS": "1.7,old=0.37", "CONTEXT": "aws:SourceVpc=vpc-1,aws:SourceVpc=vpc-2",
	}, nil)
	r.invoke(t.Context(), t, `{"regions": ["ap-south-1"], "accounts": ["111122223333"]}`)
	r.invoke(t.Context(), t, `{}`)

	usual := audit.Options{
		Org: true, Regions: []string{"us-east-1", "eu-west-1"},
		Versions: pairs{"": "1.7", "old": "0.37"}, Context: map[string][]string{"aws:SourceVpc": {"vpc-1", "vpc-2"}}, SharedSettings: true,
	}
	narrowed := usual
	narrowed.Org, narrowed.Accounts, narrowed.Regions = false, []string{"111122223333"}, []string{"ap-south-1"}
	if diff := cmp.Diff([]audit.Options{narrowed, usual}, r.scans, cmpopts.IgnoreUnexported(audit.Options{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBadInputPublishesNothing(t *testing.T) {
	objects := pairs{
		"misspelt.yaml":   "waivers:\n- {rule: cannot-terminat, reason: migration, expires: 2026-12-31}",
		"rules/README.md": "", "rules-old/tags.rego": "", "batches/empty.json": "[]",
	}
	for _, c := range []struct{ setting, value, event, says string }{
		{"TOPIC", "arn", "", "KARPAUDIT_TOPIC is not a setting"},
		{"SECURITY_HUB", "yes", "", "SecurityHub"},
		{"WAIVERS", "b/waivers.yaml", "", `KARPAUDIT_WAIVERS: "b/waivers.yaml" is not of the form s3://`},
		{"WAIVERS", "s3://b/absent.yaml", "", "s3://b/absent.yaml: file does not exist"},
		{"WAIVERS", "s3://b/misspelt.yaml", "", "s3://b/misspelt.yaml: line 2"},
		{"RULES", "s3://b/rules", "", "s3://b/rules/ holds no .rego file"},
		{"CONTEXT", "aws:SourceVpc", "", "KEY=VALUE"},
		{"ORG", "true", `{"region": "us-east-1"}`, `"region"`},
		{"ORG", "true", `{"batch": "empty.json"}`, "names no account"},
		{"REPORTS", "", `{"plan": true}`, "set KARPAUDIT_REPORTS"},
	} {
		t.Run(c.says, func(t *testing.T) {
			environment := pairs{"REPORTS": "s3://b"}
			environment[c.setting] = c.value
			r, err := start(t, environment, objects)
			if err == nil {
				_, err = r.handle(t.Context(), []byte(c.event))
			}
			if err == nil || !strings.Contains(err.Error(), c.says) || len(r.objects) != len(objects) {
				t.Errorf("got %v and objects %v", err, r.objects)
			}
		})
	}
}

func TestAScanThatFailsLeavesNoHeartbeat(t *testing.T) {
	r := mustStart(t, pairs{"REPORTS": "s3://b", "METRICS_NAMESPACE": "audit"}, nil)
	expired := errors.New("the credentials have expired")
	r.scan = func(context.Context, audit.Options) (*report.Report, error) { return nil, expired }
	if _, err := r.handle(t.Context(), nil); !errors.Is(err, expired) || len(r.objects) > 0 || r.output.Len() > 0 {
		t.Errorf("got %v, objects %v and log %s", err, r.objects, &r.output)
	}
}

func TestWaiversAndRulesComeFromS3(t *testing.T) {
	r := mustStart(t, pairs{"WAIVERS": "s3://b/our waivers.yaml", "RULES": "s3://b/rules/"}, pairs{
		"our waivers.yaml":     "\ufeffwaivers:\r\n- {rule: cannot-terminate, reason: migration, expires: 2026-12-31}\r\n",
		"rules/team/tags.rego": "package tags",
	})
	if diff := cmp.Diff(&reply{Complete: true, Waived: 1}, r.invoke(t.Context(), t, "{}")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if text, err := fs.ReadFile(r.scans[0].Rules, "team/tags.rego"); string(text) != "package tags" {
		t.Errorf("the rule is %q, %v", text, err)
	}
}

func TestReadingStopsInTimeToPublish(t *testing.T) {
	r := mustStart(t, nil, nil)
	for i, c := range []struct{ timeout, reading time.Duration }{{15 * time.Minute, 12 * time.Minute}, {3 * time.Minute, 2 * time.Minute}} {
		ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
		r.invoke(ctx, t, "{}")
		cancel()
		if got := r.scans[i].Timeout; got.Round(10*time.Second) != c.reading {
			t.Errorf("of %v, reading gets %v, want %v", c.timeout, got, c.reading)
		}
	}
}

func TestBatchesCarryEveryAccountWithItsSCPs(t *testing.T) {
	r := mustStart(t, pairs{"REPORTS": "s3://b/audit", "ORG": "true", "BATCH_SIZE": "2"}, nil)
	scps := snapshot.Have([]snapshot.PolicyLevel{{Target: "r-1", Policies: []snapshot.Policy{{Name: "lock", Document: "{}"}}}})
	members := []audit.Member{{ID: "1", Organization: snapshot.Have(snapshot.Membership{SCPs: scps})}, {ID: "2"}, {ID: "3"}}
	r.members = func(context.Context, audit.Options) ([]audit.Member, error) { return members, nil }

	var got [][]audit.Member
	for i, batch := range r.invoke(t.Context(), t, `{"plan": true}`).(*batchList).Batches {
		r.invoke(t.Context(), t, fmt.Sprintf(`{"batch": %q}`, batch))
		got = append(got, r.scans[i].Members)
	}
	if diff := cmp.Diff([][]audit.Member{members[:2], members[2:]}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTemplatesAndDocsNameOnlyRealSettings(t *testing.T) {
	for _, file := range []string{"deploy/cloudformation/karpaudit.yaml", "deploy/terraform/main.tf", "docs/deployment.md"} {
		text, err := os.ReadFile("../../" + file)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range regexp.MustCompile(envPrefix+`\w+`).FindAllString(string(text), -1) {
			t.Setenv(name, "")
		}
		if _, err := readSettings(); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
	}
}
