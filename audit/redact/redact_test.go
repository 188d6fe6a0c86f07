package redact

import (
	"regexp"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
)

func redactorFor(key string, statements ...string) *Redactor {
	account := accounttest.New()
	account.PutPolicy("p", accounttest.Document(statements...))
	_, r := Snapshot(account.Snapshot, []byte(key))
	return r
}

func TestPatternsMatchWhatTheyDid(t *testing.T) {
	for _, tc := range [][2]string{
		{"pay*", "payments"}, {"pay*", "ledger"}, {"*ledger", "myledger"}, {"*Ledger*", "AppLedgerRole"}, {"*ledger*", "AppLedgerRole"},
		{"KarpenterNode*", "KarpenterNodeBlue"}, {"*karpenter*", "mykarpenters"}, {"?arpenter-*", "Karpenter-blue"},
		{"blue", "Blue"}, {"1111*", "111122223333"}, {"2*", "2040"}, {"2*", "3040"}, {"L*", "Ledger"}, {"支払*", "支払い"},
	} {
		pattern, name := tc[0], tc[1]
		r := redactorFor("key", `{"Resource":"`+pattern+`"}`)
		if want := iam.Match(pattern, name); iam.Match(r.Text(pattern), r.Text(name)) != want {
			t.Errorf("%s matches %s: %t, but not so %s and %s", pattern, name, want, r.Text(pattern), r.Text(name))
		}
		if got := r.Restore(r.Text(name)); got != name || r.Text(name) == name {
			t.Errorf("%s becomes %s, and then %s", name, r.Text(name), got)
		}
	}
}

func TestTextKeepsOnlyWhatIsPublic(t *testing.T) {
	for text, want := range map[string]string{
		"arn:aws:secretsmanager:eu-west-1:111122223333:secret:Ledger/*": `arn:aws:secretsmanager:eu-west-1:\d{12}:secret:[A-Z][a-z]{5}/\*`,
		"arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy":             `arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy`,
		"${aws:PrincipalTag/ledger}":                                    `\$\{aws:PrincipalTag/[a-z]{6}\}`,
		"aws-sdk-go-v2 karpenter.sh-1.14.1":                             `aws-sdk-go-v2 karpenter\.sh-1\.14\.1`,
		"i-0123456789abcdef0":                                           `i-[0-9a-f]{17}`,
		"${ledger:Ledger}":                                              `\$\{[a-z]{6}:[A-Z][a-z]{5}\}`,
		"10.1.44.27":                                                    `10\.1\.\d\d\.\d\d`,
		"kubernetes.io/cluster/ledger":                                  `kubernetes\.io/cluster/[a-z]{6}`,
	} {
		got := redactorFor("key").Text(text)
		if !regexp.MustCompile("^"+want+"$").MatchString(got) || regexp.MustCompile(`(?i)ledger|111122223333|0123456789|44\.27`).MatchString(got) {
			t.Errorf("%s becomes %s", text, got)
		}
	}
	if redactorFor("one").Text("ledger") == redactorFor("another").Text("ledger") {
		t.Error("a pseudonym does not depend on the key")
	}
}

func TestDocumentKeepsItsLanguageAndNoName(t *testing.T) {
	document := accounttest.Document(`{"Sid":"Ledger","Effect":"Deny","Principal":{"Service":"logs.amazonaws.com","AWS":111122223333},` +
		`"NotAction":["payments:List*"],"Condition":{"NotIpAddress":{"aws:SourceIp":["203.0.113.77/32","2600:1f18::1"]},` +
		`"NumericLessThan":{"ec2:VolumeSize":500,"aws:SourceAccount":111122223333},"ForAnyValue:StringLike":{"ec2:InstanceType":"m7g.*","aws:ResourceTag/ledger":"\u006cedger",` +
		`"ledger.example:sub":"ledger","sts:ExternalId":"payments:Ledger"}}}`)
	got := redactorFor("key").document(document)
	for _, kept := range []string{
		`"2012-10-17"`, `"Effect":"Deny"`, "logs.amazonaws.com", `"NotAction":["payments:List*"]`, `"NotIpAddress":{"aws:SourceIp":["10.`,
		`"ec2:VolumeSize":500`, `"ForAnyValue:StringLike":{"ec2:InstanceType":"m7g.*","aws:ResourceTag/`,
	} {
		if !strings.Contains(got, kept) {
			t.Errorf("%s is lost from %s", kept, got)
		}
	}
	for _, text := range []string{got, redactorFor("key").document(document[:len(document)-1])} {
		if name := regexp.MustCompile(`(?i)edger|111122223333|203\.0|1f18|example`).FindString(text); name != "" {
			t.Errorf("%s is left in %s", name, text)
		}
	}
}

func TestAFailureKeepsOnlyItsCode(t *testing.T) {
	account := accounttest.New()
	account.SpotRole = snapshot.Lookup[struct{}]{Failures: []snapshot.Failure{{Operation: "iam:GetRole", Error: "AccessDenied: User ledger may not"}, {Error: "Ledger: no such context"}}}
	redacted, _ := Snapshot(account.Snapshot, []byte("key"))
	if got := redacted.Accounts[0].SpotRole.Failures[0]; got != (snapshot.Failure{Operation: "iam:GetRole", Error: "AccessDenied: (redacted)"}) {
		t.Errorf("got %+v", got)
	}
	if got := redacted.Accounts[0].SpotRole.Failures[1].Error; got != "(redacted)" {
		t.Errorf("got %s", got)
	}
	if account.ID != accounttest.ID || redacted.Accounts[0].ID == account.ID {
		t.Errorf("the original's ID is now %s, and the copy's %s", account.ID, redacted.Accounts[0].ID)
	}
}
