package audit

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/tfplan/tfplantest"
	"github.com/karpaudit/karpaudit/report"
)

const (
	keyClosed  = "fail cannot-use-key"
	keyUnknown = "unknown cannot-use-key"
	diskCalls  = `["kms:CreateGrant","kms:Decrypt","kms:DescribeKey","kms:GenerateDataKey*","kms:ReEncrypt*"]`
)

func usingKey(actions, arn string) string {
	return `{"Effect":"Allow","Action":` + actions + `,"Resource":"` + arn + `"}`
}

// setDefaultKey adds the key "disks" as the region's default.
func setDefaultKey(c *accounttest.Cluster, statements ...string) string {
	arn := c.PutKey(c.RegionName, "disks", statements...)
	c.Region.Encryption.DefaultKey = snapshot.Have(arn)
	return arn
}

func setClassKey(c *accounttest.Cluster, key string) {
	c.AddTemplateFor(time.Minute, func(data *snapshot.TemplateData) { data.Disks[0].KMSKey = key })
}

func setVolumeKey(c *accounttest.Cluster, arn string) {
	disk := accounttest.RootDisk()
	disk.KMSKey = arn
	c.PutDisks(disk)
}

func encryptImage(c *accounttest.Cluster, owner, key string) {
	image := c.Region.Images[c.Image]
	image.Value.Owner, image.Value.OwnerAlias, image.Value.EncryptedSnapshots = owner, "", map[string]string{"/dev/xvda": "snap-1"}
	c.Region.Images[c.Image] = image
	snapshot.Put(&c.Region.Encryption.SnapshotKeys, "snap-1", snapshot.Have(key))
}

func putAWSManagedKey(c *accounttest.Cluster) string {
	arn := c.PutKey(c.RegionName, "of-aws")
	c.EditKey(arn, func(key *snapshot.Key) { key.Metadata.Value.AWSManaged = true })
	return arn
}

func TestKeysOfDisks(t *testing.T) {
	type cluster = *accounttest.Cluster
	openKey := func(c cluster, name string) string {
		return c.PutKey(c.RegionName, name, accounttest.KeyStatement(c.Controller))
	}
	const denyKMS = `{"Effect":"Deny","Action":"kms:*","Resource":"*"`
	const outsideNetwork = `{"Effect":"Deny","Principal":"*","Action":"kms:*","Resource":"*","Condition":{
		"StringNotEqualsIfExists":{"aws:SourceVpc":"vpc-1"},"BoolIfExists":{"aws:ViaAWSService":"false"}`
	runGuardrailCases(t, map[string]guardrailCase{
		"AWS's own key":           {func(c cluster) { setVolumeKey(c, putAWSManagedKey(c)) }, nil, ""},
		"AWS's own key, by alias": {func(c cluster) { setDefaultKey(c); setClassKey(c, snapshot.DefaultEBSKey) }, nil, ""},
		"closed default":          {func(c cluster) { setDefaultKey(c) }, []string{keyClosed}, "the region's default KMS key"},
		"default that IAM allows": {func(c cluster) { c.AddStatements(usingKey(diskCalls, setDefaultKey(c))) }, nil, ""},
		"default that was set after the nodes' launch": {
			func(c cluster) { setVolumeKey(c, putAWSManagedKey(c)); setDefaultKey(c) }, []string{keyClosed}, "key/disks",
		},
		"class's key in place of a closed default":  {func(c cluster) { setDefaultKey(c); openKey(c, "own"); setClassKey(c, "alias/own") }, nil, ""},
		"volume's key in place of a closed default": {func(c cluster) { setDefaultKey(c); setVolumeKey(c, openKey(c, "own")) }, nil, ""},
		"disk that is not encrypted":                {func(c cluster) { setDefaultKey(c); c.PutDisks(snapshot.Disk{Encrypted: new(false)}) }, nil, ""},
		"disk that the region encrypts": {func(c cluster) {
			setDefaultKey(c)
			c.PutDisks(snapshot.Disk{Encrypted: new(false)})
			c.Region.Encryption.ByDefault = snapshot.Have(true)
		}, []string{keyClosed}, "kms:CreateGrant"},
		"alias that does not exist": {func(c cluster) { setClassKey(c, "alias/gone") }, []string{keyClosed}, "does not exist in us-east-1"},
		"key of another region":     {func(c cluster) { setClassKey(c, c.PutKey(accounttest.West, "far")) }, []string{keyClosed}, "does not exist in us-east-1"},
		"disabled key": {func(c cluster) {
			c.EditKey(openKey(c, "own"), func(key *snapshot.Key) { key.Metadata.Value.State = "Disabled" })
			setClassKey(c, "own")
		}, []string{keyClosed}, "is in the state Disabled"},
		"grant": {func(c cluster) {
			grant := snapshot.KeyGrant{ID: "1", Operations: []string{"CreateGrant", "GenerateDataKeyWithoutPlaintext"}}
			c.Region.Encryption.PutGrants(setDefaultKey(c), c.Controller, snapshot.Have([]snapshot.KeyGrant{grant}))
		}, nil, ""},
		"IAM policy by the key's alias": {func(c cluster) {
			setDefaultKey(c)
			c.AddStatements(`{"Effect":"Allow","Action":` + diskCalls + `,"Resource":"*","Condition":{"ForAnyValue:StringEquals":{"kms:ResourceAliases":"alias/disks"}}}`)
		}, nil, ""},
		"only the certain calls, and no node": {func(c cluster) {
			c.RemoveNodes().AddStatements(usingKey(`["kms:CreateGrant","kms:GenerateDataKey*"]`, setDefaultKey(c)))
		}, []string{keyUnknown}, "kms:ReEncryptFrom"},
		"only the certain calls, and nodes under the key": {func(c cluster) {
			c.AddStatements(usingKey(`["kms:CreateGrant","kms:GenerateDataKey*"]`, setDefaultKey(c)))
			setVolumeKey(c, c.Region.Encryption.DefaultKey.Value)
		}, nil, ""},
		"only the certain calls, and nodes under an earlier key": {func(c cluster) {
			c.AddStatements(usingKey(`["kms:CreateGrant","kms:GenerateDataKey*"]`, setDefaultKey(c)))
			setVolumeKey(c, putAWSManagedKey(c))
		}, []string{keyUnknown}, "kms:ReEncryptFrom"},
		"Deny on AWS's own key": {func(c cluster) { c.AddStatements(denyKMS + `}`) }, []string{keyClosed}, "aws/ebs"},
		"Deny that spares calls through EC2": {func(c cluster) {
			c.AddStatements(denyKMS + `,"Condition":{"Bool":{"aws:ViaAWSService":"false"}}}`)
		}, nil, ""},
		"Deny that spares AWS's own key": {func(c cluster) {
			c.AddStatements(denyKMS + `,"Condition":{"ForAllValues:StringNotLike":{"kms:ResourceAliases":"alias/aws/*"}}}`)
		}, nil, ""},
		"Deny on every key of the account": {func(c cluster) {
			c.AddStatements(`{"Effect":"Deny","Action":"kms:CreateGrant","Resource":"` + c.ARN("kms", "*", "key/*") + `"}`)
		}, []string{keyClosed}, "kms:CreateGrant"},
		"Deny that lists the keys it spares": {func(c cluster) {
			c.AddStatements(`{"Effect":"Deny","Action":"kms:*","NotResource":"` + putAWSManagedKey(c) + `"}`)
		}, nil, ""},
		"Deny with no encrypted disk": {func(c cluster) { c.AddStatements(denyKMS + `}`); c.PutDisks(snapshot.Disk{Encrypted: new(false)}) }, nil, ""},
		"own image keeps its key":     {func(c cluster) { setDefaultKey(c); encryptImage(c, c.ID, openKey(c, "image")) }, nil, ""},
		"own image's key is closed": {
			func(c cluster) { encryptImage(c, c.ID, c.PutKey(c.RegionName, "image")) }, []string{keyClosed}, "key/image of the image",
		},
		"shared image is copied under the default": {
			func(c cluster) { setDefaultKey(c); encryptImage(c, "444455556666", openKey(c, "image")) }, []string{keyClosed}, "key/disks",
		},
		"network perimeter shuts out the host": {func(c cluster) {
			setDefaultKey(c, accounttest.KeyStatement(c.Controller))
			c.Join(outsideNetwork + `}}`)
		}, []string{keyClosed}, "aws:ec2-infrastructure"},
		"network perimeter spares the host": {func(c cluster) {
			setDefaultKey(c, accounttest.KeyStatement(c.Controller))
			c.Join(outsideNetwork + `,"ArnNotLikeIfExists":{"aws:PrincipalArn":"arn:aws:iam::*:role/aws:ec2-infrastructure"}}}`)
		}, nil, ""},
		"launches that a key ended": {
			func(c cluster) { c.AddFailedLaunch(snapshot.InvalidKeyReason, time.Minute) }, []string{keyClosed}, "terminated 1 new node",
		},
		"a later launch has started": {func(c cluster) { c.AddFailedLaunch(snapshot.InvalidKeyReason, time.Hour); c.AddNode(time.Minute) }, nil, ""},
		"internal error with no key": {func(c cluster) { c.AddFailedLaunch(snapshot.InternalErrorReason, time.Minute) }, nil, ""},
		"internal error with an open key": {func(c cluster) {
			setDefaultKey(c, accounttest.KeyStatement(c.Controller))
			c.AddFailedLaunch(snapshot.InternalErrorReason, time.Minute)
		}, []string{keyUnknown}, "Client.InternalError"},
	})
}

func TestAliasOfAWSIsNeverDescribed(t *testing.T) {
	c := newStaging()
	setClassKey(c, c.ARN("kms", c.RegionName, snapshot.DefaultEBSKey))
	server := serve(t, c)
	wantVerdicts(t, scan(t, Options{}))
	if calls := server.Calls("kms:"); len(calls) > 0 {
		t.Errorf("KMS was called: %v", calls)
	}
}

func TestKeyThatTheScannerCannotRead(t *testing.T) {
	for name, tt := range map[string]struct {
		use  func(c *accounttest.Cluster, arn string)
		want []string
	}{
		"a class names it":                 {setClassKey, []string{keyUnknown}},
		"a volume's may well be AWS's own": {setVolumeKey, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := newStaging()
			tt.use(c, c.PutKey(c.RegionName, "disks"))
			serve(t, c).Inject(awstest.Fault{Action: "kms:*", Kind: awstest.Deny})
			r := scan(t, Options{})
			if status := r.Clusters[0].Checks["cannot-use-key"]; status == report.Pass {
				t.Error("a key that was not read has passed")
			}
			if wantVerdicts(t, r, tt.want...); r.Complete != (tt.want == nil) {
				t.Errorf("complete is %t, with the gaps %v", r.Complete, r.Gaps)
			}
		})
	}
}

func TestKeyInAnotherAccount(t *testing.T) {
	c := newStaging()
	other := c.AddAccount("444455556666")
	key := other.PutKey(c.RegionName, "shared", accounttest.KeyStatement(c.Controller))
	setClassKey(c, other.ARN("kms", c.RegionName, "alias/shared"))
	serve(t, c)
	both := Options{Accounts: []string{c.ID, other.ID}}

	wantVerdicts(t, scan(t, Options{}), keyUnknown)
	wantVerdicts(t, scan(t, both), keyClosed)
	c.AddStatements(usingKey(diskCalls, key))
	wantVerdicts(t, scan(t, both))
}

func TestFixesOpenTheKey(t *testing.T) {
	t.Run("for the role", func(t *testing.T) {
		c := newStaging()
		key := setDefaultKey(c)
		statements := scan(t, offline(c)).Findings[0].Fix.Statements
		if len(statements) != 1 || !slices.Equal(statements[0].Resource, []string{key}) || statements[0].Condition["StringEquals"]["kms:ViaService"] == nil {
			t.Fatalf("the fix is %+v", statements)
		}
		statement, err := json.Marshal(statements[0])
		if err != nil {
			t.Fatal(err)
		}
		c.AddStatements(string(statement))
		wantVerdicts(t, scan(t, offline(c)))
	})
	t.Run("for the key policy", func(t *testing.T) {
		c := newStaging()
		setDefaultKey(c, accounttest.KeyStatement(c.NodeRole))
		fix := scan(t, offline(c)).Findings[0].Fix
		if len(fix.Statements) > 0 || !strings.Contains(fix.Summary, "key policy") {
			t.Fatalf("the fix is %+v", fix)
		}
		setDefaultKey(c, accounttest.KeyStatement(c.NodeRole), fix.Snippet)
		wantVerdicts(t, scan(t, offline(c)))
	})
}

func TestReplacementOpensTheKey(t *testing.T) {
	c := newStaging()
	setDefaultKey(c)
	wantRights(t, scan(t, replace(t, offline(c)).in(t, offline(c))))
}

func TestExplainShowsTheKeyPolicy(t *testing.T) {
	c := newStaging()
	setDefaultKey(c, accounttest.KeyStatement(c.NodeRole))
	e, err := Explain(t.Context(), offline(c), "cannot-use-key")
	if err != nil {
		t.Fatal(err)
	}
	denies := func(layer report.ExplainedLayer) bool {
		return layer.Kind == iam.KeyPolicy && layer.Verdict == iam.Denied
	}
	if e.Verdict != iam.Denied || !slices.ContainsFunc(e.Layers, denies) {
		t.Errorf("got %+v", e)
	}
}

func TestRunningNodesExcuseOnlyWhatIsDeniedToday(t *testing.T) {
	const denyDecrypt = `{"Effect":"Deny","Action":"kms:Decrypt","Resource":"*"}`
	adding := func(c *accounttest.Cluster, statement string) *report.Report {
		o := offline(c)
		o.AddedPolicies = []RoleFile{{Role: c.Controller, File: File{Name: "more", Text: []byte(accounttest.Document(statement))}}}
		return scan(t, o)
	}
	c := newStaging()
	setVolumeKey(c, setDefaultKey(c, accounttest.KeyStatement(c.Controller)))
	wantVerdicts(t, adding(c, denyDecrypt), keyUnknown)

	c.AddStatements(denyDecrypt)
	wantVerdicts(t, adding(c, `{"Effect":"Deny","Action":"s3:*","Resource":"*"}`))
}

func TestPlanFollowsKeys(t *testing.T) {
	type (
		object  = tfplantest.Object
		entries = []tfplantest.Entry
	)
	const later = tfplantest.Unknown
	c := newStaging()
	key := setDefaultKey(c, accounttest.KeyStatement(c.Controller))
	setVolumeKey(c, key)
	other := c.PutKey(c.RegionName, "other")
	serve(t, c)

	live := object{"arn": key, "id": "disks", "is_enabled": true, "policy": "as it is"}
	closed := accounttest.Document(accounttest.KeyStatement(c.NodeRole))
	newKey := func(policy string) tfplantest.Entry {
		return tfplantest.Create("aws_kms_key.new", object{"arn": later, "key_id": later, "is_enabled": true, "policy": policy})
	}
	makeDefault := tfplantest.Create("aws_ebs_default_kms_key.d", object{"key_arn": later}).From("key_arn", "aws_kms_key.new.arn")
	grant := tfplantest.Create("aws_kms_grant.g", object{
		"key_id": later, "grantee_principal": c.Controller, "operations": []any{
			"CreateGrant", "Decrypt", "DescribeKey", "GenerateDataKeyWithoutPlaintext", "ReEncryptFrom", "ReEncryptTo",
		},
	}).From("key_id", "aws_kms_key.new.key_id")

	for name, tt := range map[string]struct {
		entries entries
		want    []string
	}{
		"key is disabled":      {entries{tfplantest.Update("aws_kms_key.k", live, object{"is_enabled": false})}, []string{keyClosed}},
		"key is destroyed":     {entries{tfplantest.Destroy("aws_kms_key.k", live)}, []string{keyClosed}},
		"policy is narrowed":   {entries{tfplantest.Update("aws_kms_key.k", live, object{"policy": closed})}, []string{keyClosed}},
		"policy is unknown":    {entries{tfplantest.Create("aws_kms_key_policy.p", object{"key_id": "disks", "policy": later})}, []string{keyUnknown}},
		"another key's policy": {entries{tfplantest.Create("aws_kms_key_policy.p", object{"key_id": "other", "policy": closed})}, nil},
		"default moves":        {entries{tfplantest.Create("aws_ebs_default_kms_key.d", object{"key_arn": other})}, []string{keyClosed}},
		"default is unknown":   {entries{makeDefault}, []string{keyUnknown}},
		"default is reset":     {entries{tfplantest.Destroy("aws_ebs_default_kms_key.d", object{"key_arn": key}), tfplantest.Destroy("aws_kms_key.k", live)}, nil},
		"new default, closed":  {entries{newKey(later), makeDefault}, []string{keyClosed}},
		"new default, open":    {entries{newKey(accounttest.Document(accounttest.KeyStatement(c.Controller))), makeDefault}, nil},
		"new default, granted": {entries{newKey(closed), makeDefault, grant}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			wantVerdicts(t, scan(t, Options{Plan: &File{Name: "plan", Text: tfplantest.JSON(t, "", tt.entries...)}}), tt.want...)
		})
	}
}

func TestPlanMovesAnAlias(t *testing.T) {
	c := newStaging()
	c.PutKey(c.RegionName, "disks", accounttest.KeyStatement(c.Controller))
	c.PutKey(c.RegionName, "other")
	setClassKey(c, "alias/disks")
	serve(t, c)
	alias := tfplantest.Object{"arn": c.ARN("kms", c.RegionName, "alias/disks"), "name": "alias/disks", "target_key_id": "disks"}
	plan := tfplantest.JSON(t, "", tfplantest.Update("aws_kms_alias.a", alias, tfplantest.Object{"target_key_id": "other"}))
	wantVerdicts(t, scan(t, Options{Plan: &File{Name: "plan", Text: plan}}), keyClosed)
}
