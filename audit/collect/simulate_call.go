package collect

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsiam "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// simulations are answers by the key of their question.
type simulations = map[string]snapshot.Lookup[snapshot.Simulation]

// simulate makes one call.
func (a *accountReader) simulate(ctx context.Context, b *batch, now time.Time) (simulations, error) {
	input := &awsiam.SimulatePrincipalPolicyInput{
		PolicySourceArn: &b.questions[0].Role,
		ActionNames:     b.actions(),
		ResourceArns:    lists.Filter(b.resources(), func(resource string) bool { return resource != "*" }),
		ContextEntries:  contextEntries(b.completeContext(now)),
	}
	results, err := awsclient.AllPages(ctx, awsiam.NewSimulatePrincipalPolicyPaginator(a.iam, input),
		func(page *awsiam.SimulatePrincipalPolicyOutput) []types.EvaluationResult {
			return page.EvaluationResults
		})
	answers := simulations{}
	for _, question := range b.questions {
		if answer, found := answerTo(question, results); found {
			answers[question.Key()] = snapshot.Have(answer)
		} else if err == nil {
			err = awsclient.Failure(awsiam.ServiceID, "SimulatePrincipalPolicy", "the simulator gave no answer for %s", question.Action)
		}
	}
	return answers, err
}

// answerTo finds a question among the results. Their top level merges an action's
// resources, and only it tells of the organization.
func answerTo(q snapshot.Question, results []types.EvaluationResult) (answer snapshot.Simulation, found bool) {
	results = lists.Filter(results, func(r types.EvaluationResult) bool {
		return strings.EqualFold(aws.ToString(r.EvalActionName), q.Action)
	})
	if len(results) == 0 {
		return answer, false
	}
	// The API has also answered with one result for each resource.
	result := lists.Prefer(results, func(r types.EvaluationResult) bool { return aws.ToString(r.EvalResourceName) == q.Resource })[0]
	answer.Allowed = result.EvalDecision == types.PolicyEvaluationDecisionTypeAllowed
	for _, specific := range result.ResourceSpecificResults {
		if aws.ToString(specific.EvalResourceName) == q.Resource {
			answer.Allowed = specific.EvalResourceDecision == types.PolicyEvaluationDecisionTypeAllowed
		}
	}
	if organization := result.OrganizationsDecisionDetail; organization == nil {
		answer.OrganizationOmitted = true
	} else {
		answer.AllowedByOrganization = organization.AllowedByOrganizations || (answer.Allowed && len(result.ResourceSpecificResults) > 1)
	}
	return answer, true
}

// idKeys holds, by type of resource, the key that EC2 gives its ID.
var idKeys = map[string]string{"subnet": "ec2:SubnetID", "security-group": "ec2:SecurityGroupID"}

// completeContext adds the keys that follow from the clock and from the resource.
// Questions leave them out, so that each scan finds its answers in a snapshot.
func (b *batch) completeContext(now time.Time) map[string][]string {
	date := []string{now.UTC().Format(time.RFC3339)}
	complete := map[string][]string{"aws:CurrentTime": date, "aws:TokenIssueTime": date, "aws:EpochTime": {strconv.FormatInt(now.Unix(), 10)}}
	for _, resource := range b.resources() {
		if key, id := idKeyOf(resource); key != "" {
			complete[key] = []string{id}
		}
	}
	maps.DeleteFunc(complete, func(key string, _ []string) bool {
		return slices.ContainsFunc(lists.Keys(b.context), func(given string) bool { return strings.EqualFold(given, key) })
	})
	maps.Copy(complete, b.context)
	return complete
}

// idKeyOf returns no key for a resource that has none, or that stands for any of its type.
func idKeyOf(resource string) (key, id string) {
	if arn, _ := iam.ParseARN(resource); arn.Name() != "*" {
		return idKeys[arn.Type()], arn.Name()
	}
	return "", ""
}

func contextEntries(values map[string][]string) []types.ContextEntry {
	var entries []types.ContextEntry
	for _, key := range lists.Keys(values) {
		if len(values[key]) == 0 {
			continue // known to be absent, which is how the simulator takes an omitted key
		}
		kind := contextKeyType(key)
		if len(values[key]) > 1 && !strings.HasSuffix(string(kind), "List") {
			kind += "List"
		}
		entries = append(entries, types.ContextEntry{ContextKeyName: &key, ContextKeyType: kind, ContextKeyValues: values[key]})
	}
	return entries
}

// contextKeyType goes by the key, because a tag whose value is "true" is still a string.
func contextKeyType(key string) types.ContextKeyTypeEnum {
	switch strings.ToLower(key) {
	case "aws:tagkeys", "aws:principalorgpaths", "aws:resourceorgpaths", "aws:calledvia", "aws:principalservicenameslist":
		return types.ContextKeyTypeEnumStringList
	case "aws:currenttime", "aws:tokenissuetime":
		return types.ContextKeyTypeEnumDate
	case "aws:sourceip", "aws:vpcsourceip":
		return types.ContextKeyTypeEnumIp
	case "aws:epochtime", "aws:multifactorauthage", "ec2:metadatahttpputresponsehoplimit", "ec2:volumesize", "ec2:volumeiops", "ec2:volumethroughput":
		return types.ContextKeyTypeEnumNumeric
	case "aws:securetransport", "aws:viaawsservice", "aws:multifactorauthpresent", "aws:principalisawsservice",
		"ec2:associatepublicipaddress", "ec2:ebsoptimized", "ec2:encrypted", "ec2:islaunchtemplateresource", "ec2:public":
		return types.ContextKeyTypeEnumBoolean
	}
	return types.ContextKeyTypeEnumString
}
