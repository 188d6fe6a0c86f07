package collect

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// Every call takes an input struct that is named after it.
func TestPermissionsAreExactlyTheCallsInTheCode(t *testing.T) {
	t.Parallel()
	input := regexp.MustCompile(`\b(\w+)\.(\w+)Input\{`)
	prefixes := strings.NewReplacer("awsiam", "iam", "eventbridge", "events")
	called := []string{"sts:AssumeRole"} // by the SDK's credentials provider
	own, _ := filepath.Glob("*.go")
	client, _ := filepath.Glob("../../internal/awsclient/*.go")
	for _, file := range lists.Filter(append(own, client...), func(name string) bool { return !strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range input.FindAllStringSubmatch(string(source), -1) {
			called = append(called, prefixes.Replace(match[1])+":"+match[2])
		}
	}
	same(t, "actions", lists.Names(called), lists.Map(Permissions(), func(p Permission) string { return p.Action }))
}

func TestPermissionsOnlyRead(t *testing.T) {
	t.Parallel()
	reads := regexp.MustCompile(`:(Describe|Get|List|Lookup|Simulate)|^sts:AssumeRole$`)
	same(t, "others", nil, lists.Filter(Permissions(), func(p Permission) bool { return !reads.MatchString(p.Action) }))
}

func TestUnlistedCallNeverLeavesTheProcess(t *testing.T) {
	t.Parallel()
	server := serve(t, newProd().Account)
	client := ec2.NewFromConfig(newTestCollector(t, server, Options{}).own)
	_, err := client.TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{"i-0"}})
	wantError(t, err, "ec2:TerminateInstances is not one of karpaudit's permissions")
	same(t, "calls", 0, len(server.Calls("ec2:TerminateInstances")))
}
