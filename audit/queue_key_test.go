package audit

import (
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	tf "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest"
)

const (
	queueBroken      = "fail interruption-broken"
	admitEventBridge = `{"Effect":"Allow","Principal":{"Service":"events.amazonaws.com"},"Action":["kms:Decrypt","kms:GenerateDataKey"],"Resource":"*",` +
		`"Condition":{"StringEquals":{"aws:SourceAccount":"` + accounttest.ID + `"}}}`
)

// encryptQueue puts the queue under a key with these statements, and returns the key's ARN.
func encryptQueue(c *accounttest.Cluster, statements ...string) string {
	queue := c.Region.Queues[c.Queue]
	queue.Attributes.Value.KMSKey = "alias/queue"
	c.Region.Queues[c.Queue] = queue
	return c.PutKey(c.RegionName, "queue", statements...)
}

func openQueueKey(c *accounttest.Cluster) string {
	return encryptQueue(c, admitEventBridge, accounttest.KeyStatement(c.Controller))
}

func TestKeyOfTheQueue(t *testing.T) {
	type cluster = *accounttest.Cluster
	editKey := func(edit func(*snapshot.KeyMetadata)) func(cluster) {
		return func(c cluster) { c.EditKey(openQueueKey(c), func(key *snapshot.Key) { edit(&key.Metadata.Value) }) }
	}
	for name, test := range map[string]struct {
		change func(cluster)
		says   string
	}{
		"open to both":             {func(c cluster) { openQueueKey(c) }, ""},
		"closed to EventBridge":    {func(c cluster) { encryptQueue(c, accounttest.KeyStatement(c.Controller)) }, "EventBridge cannot use"},
		"closed to the controller": {func(c cluster) { encryptQueue(c, admitEventBridge) }, "Karpenter cannot call kms:Decrypt"},
		"left to IAM, which has no Allow": {func(c cluster) {
			encryptQueue(c, admitEventBridge, accounttest.KeyStatement(c.ARN("iam", "", "root")))
		}, "Karpenter cannot call kms:Decrypt"},
		"open to EventBridge only through SQS": {func(c cluster) {
			viaSQS := strings.Replace(admitEventBridge, `"aws:SourceAccount":"`+accounttest.ID, `"kms:ViaService":"sqs.us-east-1.amazonaws.com`, 1)
			encryptQueue(c, viaSQS, accounttest.KeyStatement(c.Controller))
		}, "EventBridge may"},
		"disabled":         {editKey(func(key *snapshot.KeyMetadata) { key.State = "Disabled" }), "is in the state Disabled"},
		"AWS's own, by ID": {editKey(func(key *snapshot.KeyMetadata) { key.AWSManaged = true }), "AWS's managed KMS key"},
		"gone": {func(c cluster) {
			openQueueKey(c)
			clear(c.Region.Encryption.AliasTargets)
		}, "does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newStaging()
			test.change(c)
			serve(t, c)
			r := scan(t, onlyStaging)
			if test.says == "" {
				wantVerdicts(t, r)
				wantExit(t, r, 0)
				return
			}
			want := queueBroken
			if strings.HasSuffix(test.says, " may") {
				want = "unknown interruption-broken"
			}
			wantVerdicts(t, r, want)
			wantTexts(t, r.Findings[0].Message, test.says)
		})
	}
}

func TestKeyOfTheQueueIsUsedByTheRoleOfATarget(t *testing.T) {
	c := sendingThroughRole("sqs:SendMessage")
	openQueueKey(c)
	serve(t, c)
	wantVerdicts(t, scan(t, onlyStaging), queueBroken)
	encryptQueue(c, accounttest.KeyStatement(c.Controller), accounttest.KeyStatement(c.RoleARN("sender")))
	serve(t, c)
	wantVerdicts(t, scan(t, onlyStaging))
}

func TestKeyOfTheQueueThatCannotBeReadIsOneUnknown(t *testing.T) {
	for _, action := range []string{"kms:DescribeKey", "kms:GetKeyPolicy"} {
		c := newStaging()
		openQueueKey(c)
		serve(t, c).Inject(awstest.Fault{Kind: awstest.Deny, Action: action})
		wantVerdicts(t, scan(t, onlyStaging), "unknown interruption-broken")
	}
}

func TestAPlanThatPutsTheQueueUnderANewKey(t *testing.T) {
	c := newStaging()
	under := func(statements ...string) Options {
		return withPlan(t, offline(c),
			tf.Create("aws_kms_key.k", tf.Object{"arn": tf.Unknown, "policy": accounttest.Document(statements...)}),
			tf.Update("aws_sqs_queue.q", tf.Object{"arn": c.Region.Queues[c.Queue].ARN}, tf.Object{"kms_master_key_id": tf.Unknown}).
				From("kms_master_key_id", "aws_kms_key.k.arn"))
	}
	wantNew(t, scan(t, under(admitEventBridge, accounttest.KeyStatement(c.Controller))))
	wantNew(t, scan(t, under(accounttest.KeyStatement(c.Controller))), queueBroken)
}

func TestFixForTheKeyOfTheQueue(t *testing.T) {
	c := newStaging()
	key := encryptQueue(c, admitEventBridge, accounttest.KeyStatement(c.ARN("iam", "", "root")))
	wantTexts(t, scan(t, offline(c)).Findings[0].Fix.Summary, "allow kms:Decrypt on "+key, "Checked")
	wantVerdicts(t, scan(t, replace(t, offline(c)).in(t, offline(c))))
}
