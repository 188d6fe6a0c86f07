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
	"github.com/karpaudit/karpaudit/internal/lists"
)

const (
	// quickRoles cost little more than IAM's burst when they are read one by one.
	quickRoles = 32
	// singleReads is how many roles or policies are read singly at a time during the
	// download. That uses up IAM's rate limit, and those that wait may yet be downloaded.
	singleReads = 4
	// downloadPageSize is small so that the first roles come soon.
	downloadPageSize = 200
)

// download is an account's roles and own policies, fetched in bulk. That can take
// minutes and may be denied, so single reads go on beside it, and each role or policy
// is taken from whichever has it first.
type download struct {
	rolesWanted atomic.Int64
	start       sync.Once
	turns       chan struct{}
	// roles holds a roleWithARN by lower-case name, and policies a snapshot.Policy by ARN.
	roles, policies sync.Map
}

// awaitTurn starts the download once more than quickRoles are wanted, and from then on
// lets only singleReads callers go ahead at a time. The download ends with ctx.
func (a *accountReader) awaitTurn(ctx context.Context) (endTurn func()) {
	d := &a.download
	if d.rolesWanted.Load() <= quickRoles {
		return func() {}
	}
	d.start.Do(func() {
		d.turns = make(chan struct{}, singleReads)
		go a.downloadAll(ctx)
	})
	d.turns <- struct{}{}
	return func() { <-d.turns }
}

func (a *accountReader) downloadAll(ctx context.Context) {
	pages := awsiam.NewGetAccountAuthorizationDetailsPaginator(a.iam, &awsiam.GetAccountAuthorizationDetailsInput{
		Filter: []types.EntityType{types.EntityTypeRole, types.EntityTypeLocalManagedPolicy}, MaxItems: aws.Int32(downloadPageSize),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return
		}
		for _, policy := range page.Policies {
			arn := aws.ToString(policy.Arn)
			for _, version := range lists.Filter(policy.PolicyVersionList, func(v types.PolicyVersion) bool { return v.IsDefaultVersion }) {
				a.download.policies.Store(arn, snapshot.Policy{Name: iam.NameOf(arn), Document: decodeDocument(version.Document)})
			}
		}
		for _, detail := range page.RoleDetailList {
			a.download.roles.Store(strings.ToLower(aws.ToString(detail.RoleName)), roleFromDetail(detail))
		}
	}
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
