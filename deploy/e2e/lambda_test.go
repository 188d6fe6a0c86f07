//go:build e2e

package e2e_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/securityhub"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/report"
)

const (
	bucket      = "reports"
	watchedRule = "cannot-terminate"
	// A condition on the Name tag misses Karpenter's nodes, and matches others' instances.
	brokenFindings = 2
)

// published is what a run leaves behind. Latest and Hub are the states of the
// watched finding; Notified is what new messages were about.
type published struct {
	Complete              bool `json:"complete"`
	Failed                int  `json:"failed"`
	Latest, Hub, Notified []string
}

func TestLambda(t *testing.T) {
	c := startCloud(t)
	c.createCluster("prod", byName)
	d := deploy(t, c)

	for _, step := range []struct {
		name, denied, terminateIf string
		want                      published
	}{
		{"broken", "", byName, published{
			Complete: true, Failed: brokenFindings, Latest: []string{"new"}, Hub: []string{"ACTIVE"}, Notified: []string{"the finding"},
		}},
		{"broken and unreadable", "GetRolePolicy", byName, published{
			Latest: []string{"carried"}, Hub: []string{"ACTIVE"}, Notified: []string{"the gap"},
		}},
		{"repaired", "", ownNodes, published{
			Complete: true, Latest: []string{"resolved"}, Hub: []string{"ARCHIVED"},
		}},
	} {
		c.setControllerPolicy("prod", step.terminateIf)
		c.denied.Store(step.denied)
		if diff := cmp.Diff(step.want, d.scan("{}")); diff != "" {
			t.Fatalf("%s (-want +got):\n%s\n%s", step.name, diff, d.log())
		}
	}
	if got := strings.Count(d.log(), `"Published":1`); got != 3 {
		t.Errorf("%d heartbeats in the log, want 3:\n%s", got, d.log())
	}
}

func TestLambdaPublishesWhatItHasBeforeItsTimeIsUp(t *testing.T) {
	c := startCloud(t)
	c.createCluster("prod", byName)
	d := deploy(t, c, "KARPAUDIT_REGIONS="+region, "AWS_LAMBDA_FUNCTION_TIMEOUT=15")
	c.hung.Store("GetOpenIDConnectProvider")

	want := published{Failed: brokenFindings, Latest: []string{"new"}, Hub: []string{"ACTIVE"}, Notified: []string{"the finding"}}
	if diff := cmp.Diff(want, d.scan("{}")); diff != "" {
		t.Errorf("(-want +got):\n%s\n%s", diff, d.log())
	}
}

// The test plays the state machine's part.
func TestLambdaScansAnOrganizationInBatches(t *testing.T) {
	c := startCloud(t)
	c.createCluster("prod", byName)
	org := organizations.NewFromConfig(c.config)
	must(org.CreateOrganization(t.Context(), &organizations.CreateOrganizationInput{}))
	member := must(org.CreateAccount(t.Context(), &organizations.CreateAccountInput{AccountName: new("web"), Email: new("web@example.com")}))
	d := deploy(t, c, "KARPAUDIT_REGIONS="+region, "KARPAUDIT_ORG=true", "KARPAUDIT_BATCH_SIZE=1")

	var plan struct {
		Batches []string `json:"batches"`
	}
	d.invoke(`{"plan": true}`, &plan)
	if len(plan.Batches) != 2 {
		t.Fatalf("batches %v, want two", plan.Batches)
	}
	for _, batch := range plan.Batches {
		d.invoke(`{"batch": "`+batch+`"}`, &published{})
	}
	for id, failed := range map[string]int{account: brokenFindings, *member.CreateAccountStatus.AccountId: 0} {
		if r := must(report.Read(d.read("latest/" + id + ".json"))); !r.Complete || r.Summary.Failed != failed {
			t.Errorf("account %s: summary %+v, gaps %+v", id, r.Summary, r.Gaps)
		}
	}
}

// deployment is the function under AWS's emulator, with every sink on.
type deployment struct {
	*cloud
	url   string
	queue *string
	log   func() string
	// finding is the ID of the watched rule's failure.
	finding string
}

func deploy(t *testing.T, c *cloud, settings ...string) *deployment {
	t.Helper()
	ctx, topics := t.Context(), sns.NewFromConfig(c.config)
	must(s3.NewFromConfig(c.config).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(bucket)}))
	queue := must(sqs.NewFromConfig(c.config).CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new("inbox")})).QueueUrl
	topic := must(topics.CreateTopic(ctx, &sns.CreateTopicInput{Name: new("news")})).TopicArn
	must(topics.Subscribe(ctx, &sns.SubscribeInput{
		TopicArn: topic, Protocol: new("sqs"), Endpoint: new("arn:aws:sqs:" + region + ":" + account + ":inbox"),
	}))

	env := slices.Concat(c.env, settings, []string{
		"KARPAUDIT_REPORTS=s3://" + bucket, "KARPAUDIT_SECURITY_HUB=true", "KARPAUDIT_TOPIC_ARN=" + *topic, "KARPAUDIT_METRICS_NAMESPACE=karpaudit",
	})
	// Left to itself, the emulator listens on every interface.
	address := freeAddress(t)
	log := serve(t, address, env, "aws-lambda-rie",
		"--runtime-interface-emulator-address", address, "--runtime-api-address", freeAddress(t), inProject("bin/bootstrap"))
	return &deployment{cloud: c, url: "http://" + address + "/2015-03-31/functions/function/invocations", queue: queue, log: log}
}

func (d *deployment) invoke(event string, reply any) {
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(d.t.Context(), http.MethodPost, d.url, strings.NewReader(event))))
	if err != nil {
		d.t.Fatal(err)
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	if strings.Contains(string(body), `"errorMessage"`) || json.Unmarshal(body, reply) != nil {
		d.t.Fatalf("the function replied %s\n%s", body, d.log())
	}
}

func (d *deployment) scan(event string) (got published) {
	d.invoke(event, &got)
	got.Latest, got.Hub, got.Notified = d.latest(), d.hub(), d.notified()
	return got
}

func (d *deployment) read(key string) []byte {
	object := must(s3.NewFromConfig(d.config).GetObject(d.t.Context(), &s3.GetObjectInput{Bucket: new(bucket), Key: &key}))
	defer object.Body.Close()
	return must(io.ReadAll(object.Body))
}

// latest also checks that the dated report is the same.
func (d *deployment) latest() (changes []string) {
	latest := d.read("latest/" + account + ".json")
	r := must(report.Read(latest))
	if diff := cmp.Diff(latest, d.read("reports/account="+account+"/day="+r.ScannedAt.UTC().Format(time.DateOnly)+"/report.json")); diff != "" {
		d.t.Errorf("the dated report differs (-latest +dated):\n%s", diff)
	}
	for _, f := range slices.Concat(r.Findings, r.Resolved) {
		if d.finding == "" && f.Rule == watchedRule {
			d.finding = f.ID
		}
		if f.ID == d.finding {
			changes = append(changes, string(f.Change))
		}
	}
	return changes
}

func (d *deployment) hub() (states []string) {
	for _, f := range must(securityhub.NewFromConfig(d.config).GetFindings(d.t.Context(), &securityhub.GetFindingsInput{})).Findings {
		if *f.Id == "karpaudit/"+d.finding {
			states = append(states, string(f.RecordState))
		}
	}
	return states
}

func (d *deployment) notified() (topics []string) {
	inbox := must(sqs.NewFromConfig(d.config).ReceiveMessage(d.t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: d.queue, MaxNumberOfMessages: 10, VisibilityTimeout: 3600,
	}))
	for _, message := range inbox.Messages {
		switch body := *message.Body; {
		case strings.Contains(body, "ID: "+d.finding):
			topics = append(topics, "the finding")
		case strings.Contains(body, "iam:GetRolePolicy"):
			topics = append(topics, "the gap")
		default:
			topics = append(topics, body)
		}
	}
	return topics
}
