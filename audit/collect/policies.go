package collect

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsiam "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// quickPolicies is how many of an account's own policies are asked for their default
// version singly. For the rest one listing tells it, which spares IAM's rate limit.
const quickPolicies = 2

// policyVersions holds the default versions of an account's own policies, by ARN.
type policyVersions struct {
	wanted atomic.Int64
	listed parallel.Memo[struct{}, map[string]*string]
}

// policy reads a managed policy's default version.
func (a *accountReader) policy(ctx context.Context, arn string) snapshot.Lookup[snapshot.Policy] {
	defer a.awaitTurn(ctx)()
	for _, known := range []*sync.Map{&a.collector.awsPolicies, &a.download.policies} {
		if policy, ok := known.Load(arn); ok {
			return snapshot.Have(policy.(snapshot.Policy)) //nolint:forcetypeassert // the maps hold only policies
		}
	}
	if id := a.listedVersion(ctx, arn); id != nil {
		// The policy may have changed since the listing.
		if policy, isDefault := a.policyVersion(ctx, arn, id); isDefault {
			return policy
		}
	}
	head, err := a.iam.GetPolicy(ctx, &awsiam.GetPolicyInput{PolicyArn: &arn})
	if err != nil || head.Policy == nil {
		return failed[snapshot.Policy](err)
	}
	policy, _ := a.policyVersion(ctx, arn, head.Policy.DefaultVersionId)
	if policy.Found() && isAWSManaged(arn) {
		a.collector.awsPolicies.Store(arn, policy.Value)
	}
	return policy
}

func isAWSManaged(policy string) bool { return strings.Contains(policy, ":iam::aws:policy/") }

func (a *accountReader) policyVersion(ctx context.Context, arn string, id *string) (policy snapshot.Lookup[snapshot.Policy], isDefault bool) {
	out, err := a.iam.GetPolicyVersion(ctx, &awsiam.GetPolicyVersionInput{PolicyArn: &arn, VersionId: id})
	if err != nil || out.PolicyVersion == nil {
		// The policy exists, even if this version has just been deleted.
		return snapshot.Lookup[snapshot.Policy]{Failures: failuresOf(err)}, false
	}
	return snapshot.Have(snapshot.Policy{Name: iam.NameOf(arn), Document: decodeDocument(out.PolicyVersion.Document)}), out.PolicyVersion.IsDefaultVersion
}

// listedVersion returns nil if the listing is denied or lacks the policy. Only its first
// page is read: pages come one after another, and GetPolicy would be quicker.
func (a *accountReader) listedVersion(ctx context.Context, arn string) *string {
	if isAWSManaged(arn) || a.policyVersions.wanted.Add(1) <= quickPolicies {
		return nil
	}
	versions, _ := a.policyVersions.listed.Get(struct{}{}, func() (map[string]*string, error) {
		page, err := a.iam.ListPolicies(ctx, &awsiam.ListPoliciesInput{Scope: types.PolicyScopeTypeLocal, OnlyAttached: true, MaxItems: aws.Int32(largestPage)})
		if err != nil {
			return nil, err
		}
		versions := map[string]*string{}
		for _, policy := range page.Policies {
			versions[aws.ToString(policy.Arn)] = policy.DefaultVersionId
		}
		return versions, nil
	})
	return versions[arn]
}
