//go:build e2e

package e2e_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/karpaudit/karpaudit/report"
)

func TestDefaultKeyOfDisks(t *testing.T) {
	c := startCloud(t)
	c.createCluster("shop", ownNodes)
	keys, settings := kms.NewFromConfig(c.config), ec2.NewFromConfig(c.config)

	// The scanner may read the key, and nobody may use it.
	const administration = `{"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": ["kms:Describe*", "kms:Get*", "kms:List*", "kms:Put*"], "Resource": "*"}`
	policy := func(statements string) *string {
		return new(fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [%s]}`, statements))
	}
	key := must(keys.CreateKey(t.Context(), &kms.CreateKeyInput{Policy: policy(administration)})).KeyMetadata.Arn
	c.defaultKey.Store(*key)
	must(settings.EnableEbsEncryptionByDefault(t.Context(), &ec2.EnableEbsEncryptionByDefaultInput{}))

	closed := must(report.Read(run(t, 1, c.env, inProject("bin/karpaudit"), "scan", "--region", region, "--format", "json")))
	if len(closed.Findings) != 1 || closed.Findings[0].Rule != "cannot-use-key" || closed.Findings[0].Resources[0] != *key || !closed.Complete {
		t.Fatalf("findings %+v, gaps %+v", closed.Findings, closed.Gaps)
	}

	opened := policy(administration + "," + closed.Findings[0].Fix.Snippet)
	must(keys.PutKeyPolicy(t.Context(), &kms.PutKeyPolicyInput{KeyId: key, PolicyName: new("default"), Policy: opened}))
	run(t, 0, c.env, inProject("bin/karpaudit"), "scan", "--region", region)
}
