package collect

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsiam "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// The first quickRoles cost little more than IAM's burst when read one by one. Each
// later one waits about as long as it takes to download rolesPerRead roles with
// their policies.
const (
	quickRoles   = 32
	rolesPerRead = 12
)

// download is all of an account's roles and own policies, fetched at once.
type download struct {
	rolesWanted atomic.Int64
	// roles is keyed by lower-case name.
	roles parallel.Memo[struct{}, map[string]roleWithARN]
	// policies holds a snapshot.Policy by ARN, once the roles are downloaded.
	policies sync.Map
}

// downloadedRole answers for a role once so many are wanted that the download is
// the quicker way. Whatever the download lacks, even if it is denied, is left to
// the calls for one role.
func (a *accountReader) downloadedRole(ctx context.Context, name string) (roleWithARN, bool) {
	if a.download.rolesWanted.Add(1) <= quickRoles {
		return roleWithARN{}, false
	}
	listed, err := a.listRoles(ctx)
	if err != nil || int(a.download.rolesWanted.Load()-quickRoles)*rolesPerRead < len(listed) {
		return roleWithARN{}, false
	}
	roles, _ := a.download.roles.Get(struct{}{}, func() (map[string]roleWithARN, error) { return a.downloadRoles(ctx) })
	role, ok := roles[strings.ToLower(name)]
	return role, ok
}

func (a *accountReader) downloadRoles(ctx context.Context) (map[string]roleWithARN, error) {
	input := &awsiam.GetAccountAuthorizationDetailsInput{
		Filter: []types.EntityType{types.EntityTypeRole, types.EntityTypeLocalManagedPolicy}, MaxItems: aws.Int32(largestPage),
	}
	details, err := awsclient.AllPages(ctx, awsiam.NewGetAccountAuthorizationDetailsPaginator(a.iam, input), func(page *awsiam.GetAccountAuthorizationDetailsOutput) []types.RoleDetail {
		for _, policy := range page.Policies {
			arn := aws.ToString(policy.Arn)
			for _, version := range lists.Filter(policy.PolicyVersionList, func(v types.PolicyVersion) bool { return v.IsDefaultVersion }) {
				a.download.policies.Store(arn, snapshot.Policy{Name: iam.NameOf(arn), Document: decodeDocument(version.Document)})
			}
		}
		return page.RoleDetailList
	})
	roles := make(map[string]roleWithARN, len(details))
	for _, detail := range details {
		roles[strings.ToLower(aws.ToString(detail.RoleName))] = roleFromDetail(detail)
	}
	return roles, err
}

func roleFromDetail(detail types.RoleDetail) roleWithARN {
	inline := lists.Map(detail.RolePolicyList, func(p types.PolicyDetail) snapshot.Policy {
		return snapshot.Policy{Name: aws.ToString(p.PolicyName), Document: decodeDocument(p.PolicyDocument)}
	})
	slices.SortFunc(inline, func(a, b snapshot.Policy) int { return cmp.Compare(a.Name, b.Name) })
	role := roleOf(types.Role{
		Arn: detail.Arn, AssumeRolePolicyDocument: detail.AssumeRolePolicyDocument,
		PermissionsBoundary: detail.PermissionsBoundary, Tags: detail.Tags, RoleLastUsed: detail.RoleLastUsed,
	})
	role.Value.Attached, role.Value.Inline = snapshot.Have(lists.Names(attachedARNs(detail.AttachedManagedPolicies))), snapshot.Have(inline)
	return role
}
