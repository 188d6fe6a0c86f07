package collect

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsiam "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

const concurrentSimulations = 8

// Simulate puts the questions to iam:SimulatePrincipalPolicy and records an
// entry for each in the account's Simulations, Unread where it got no answer.
func (c *Collector) Simulate(ctx context.Context, s *snapshot.Snapshot, account *snapshot.Account, questions []snapshot.Question) {
	if len(questions) == 0 {
		return
	}
	for _, question := range questions {
		snapshot.Put(&account.Simulations, question.Key(), snapshot.Lookup[snapshot.Simulation]{})
	}
	reader, err := c.reader(ctx, account.ID)
	if err == nil {
		err = reader.simulateAll(ctx, account, batchQuestions(questions))
	}
	if err == nil {
		return
	}
	c.addGaps(s, account.ID, "", err, gap.SCPs)
	if !account.SCPsUnread() {
		return
	}
	// Only now does it matter why the SCPs themselves could not be read.
	causes := account.Organization.Failures
	if len(causes) == 0 {
		causes = []snapshot.Failure{{Operation: "organizations:ListPoliciesForTarget", Error: "the account's service control policies were not read"}}
	}
	c.addFailures(s, account.ID, "", causes, gap.SCPs)
}

// batchQuestions groups those that differ only in their action.
func batchQuestions(questions []snapshot.Question) [][]snapshot.Question {
	batches := map[string][]snapshot.Question{}
	for _, question := range questions {
		shared := question
		shared.Action = ""
		key := shared.Key()
		batches[key] = append(batches[key], question)
	}
	return lists.Map(lists.Keys(batches), func(key string) []snapshot.Question { return batches[key] })
}

// simulateAll sends the first batch alone, so that a scanner without the
// permission is refused once. It goes on only past a batch that AWS finds invalid.
func (a *accountReader) simulateAll(ctx context.Context, account *snapshot.Account, batches [][]snapshot.Question) error {
	var failed error
	for size := 1; len(batches) > 0; size = min(concurrentSimulations, len(batches)) {
		answers, err := parallel.Map(batches[:size], func(batch []snapshot.Question) (simulations, error) { return a.simulate(ctx, batch) })
		for _, answered := range answers {
			maps.Copy(account.Simulations, answered)
		}
		if failed = errors.Join(failed, err); slices.ContainsFunc(awsclient.Split(err), failsEveryQuestion) {
			break
		}
		batches = batches[size:]
	}
	return failed
}

func failsEveryQuestion(err error) bool {
	return !awsclient.HasCode(err, "InvalidInput", "PolicyEvaluation", "NoSuchEntity", "ValidationError")
}

type simulations = map[string]snapshot.Lookup[snapshot.Simulation]

func (a *accountReader) simulate(ctx context.Context, batch []snapshot.Question) (simulations, error) {
	first := batch[0]
	input := &awsiam.SimulatePrincipalPolicyInput{
		PolicySourceArn: &first.Role,
		ActionNames:     lists.Names(lists.Map(batch, func(q snapshot.Question) string { return q.Action })),
		ContextEntries:  contextEntries(first.Context),
	}
	if first.Resource != "" && first.Resource != "*" {
		input.ResourceArns = []string{first.Resource}
	}
	results, err := awsclient.AllPages(ctx, awsiam.NewSimulatePrincipalPolicyPaginator(a.iam, input),
		func(page *awsiam.SimulatePrincipalPolicyOutput) []types.EvaluationResult {
			return page.EvaluationResults
		})
	answers := simulations{}
	for _, question := range batch {
		i := slices.IndexFunc(results, func(r types.EvaluationResult) bool {
			return strings.EqualFold(aws.ToString(r.EvalActionName), question.Action)
		})
		if i >= 0 {
			answers[question.Key()] = snapshot.Have(simulationOf(results[i]))
		} else if err == nil {
			err = awsclient.Failure(awsiam.ServiceID, "SimulatePrincipalPolicy", "the simulator gave no answer for %s", question.Action)
		}
	}
	return answers, err
}

func simulationOf(result types.EvaluationResult) snapshot.Simulation {
	decision, missing := result.EvalDecision, result.MissingContextValues
	for _, specific := range result.ResourceSpecificResults {
		decision, missing = specific.EvalResourceDecision, append(missing, specific.MissingContextValues...)
	}
	// The detail is left out for an account that no SCP binds.
	organization := result.OrganizationsDecisionDetail
	return snapshot.Simulation{
		Allowed:               decision == types.PolicyEvaluationDecisionTypeAllowed,
		AllowedByOrganization: organization == nil || organization.AllowedByOrganizations,
		MissingKeys:           lists.Names(missing),
	}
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
