package collect

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsiam "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// roleWithARN is a role under the ARN that IAM gives it, path included.
type roleWithARN struct {
	arn string
	snapshot.Lookup[snapshot.Role]
}

// decodeDocument undoes IAM's percent-encoding, in which + stands for itself.
func decodeDocument(encoded *string) string {
	text := aws.ToString(encoded)
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		return text
	}
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// roleOf returns a role without its policies.
func roleOf(in types.Role) roleWithARN {
	role := snapshot.Role{Trust: decodeDocument(in.AssumeRolePolicyDocument), Boundary: snapshot.Missing[string](), Tags: iamTags(in.Tags)}
	if boundary := in.PermissionsBoundary; boundary != nil && boundary.PermissionsBoundaryArn != nil {
		role.Boundary = snapshot.Have(*boundary.PermissionsBoundaryArn)
	}
	if in.RoleLastUsed != nil {
		role.LastUsed = aws.ToTime(in.RoleLastUsed.LastUsedDate).UTC()
	}
	return roleWithARN{aws.ToString(in.Arn), snapshot.Have(role)}
}

func attachedARNs(policies []types.AttachedPolicy) []string {
	return lists.Map(policies, func(p types.AttachedPolicy) string { return aws.ToString(p.PolicyArn) })
}

func iamTags(list []types.Tag) snapshot.Lookup[snapshot.Tags] {
	tags := make(snapshot.Tags, len(list))
	for _, tag := range list {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return snapshot.Have(tags)
}

func (a *accountReader) listRoles(ctx context.Context) ([]snapshot.ListedRole, error) {
	if early := a.collector.earlyRoles; early != nil && a.id == a.collector.caller.AccountID {
		return early()
	}
	return a.roleList.Get(struct{}{}, func() ([]snapshot.ListedRole, error) { return listRoles(ctx, a.iam) })
}

func listRoles(ctx context.Context, client *awsiam.Client) ([]snapshot.ListedRole, error) {
	pages := awsiam.NewListRolesPaginator(client, &awsiam.ListRolesInput{MaxItems: aws.Int32(largestPage)})
	roles, err := awsclient.AllPages(ctx, pages, func(page *awsiam.ListRolesOutput) []snapshot.ListedRole {
		return lists.Map(page.Roles, func(role types.Role) snapshot.ListedRole {
			return snapshot.ListedRole{ARN: aws.ToString(role.Arn), Trust: decodeDocument(role.AssumeRolePolicyDocument)}
		})
	})
	slices.SortFunc(roles, func(x, y snapshot.ListedRole) int { return cmp.Compare(x.ARN, y.ARN) })
	return roles, err
}

// role reads a role with the names of its policies and its inline documents. The
// ARN is empty if the role was not found.
func (a *accountReader) role(ctx context.Context, name string) roleWithARN {
	role, _ := a.roles.Get(strings.ToLower(name), func() (roleWithARN, error) {
		a.download.rolesWanted.Add(1)
		defer a.awaitTurn(ctx)()
		if downloaded, ok := a.download.roles.Load(strings.ToLower(name)); ok {
			return downloaded.(roleWithARN), nil //nolint:forcetypeassert // the map holds only roles
		}
		var role roleWithARN
		var attached snapshot.Lookup[[]string]
		var inline snapshot.Lookup[[]snapshot.Policy]
		parallel.Do(
			func() { role = a.getRole(ctx, name) },
			func() { attached = a.attachedPolicies(ctx, name) },
			func() { inline = a.inlinePolicies(ctx, name) })
		if role.State != snapshot.Absent {
			role.Failures = slices.Concat(role.Failures, attached.Failures, inline.Failures)
			attached.Failures, inline.Failures = nil, nil
			role.Value.Attached, role.Value.Inline = attached, inline
		}
		return role, nil
	})
	return role
}

// getRole falls back on the listing, which at least has the trust policy.
func (a *accountReader) getRole(ctx context.Context, name string) roleWithARN {
	out, err := a.iam.GetRole(ctx, &awsiam.GetRoleInput{RoleName: &name})
	if err == nil && out.Role != nil {
		return roleOf(*out.Role)
	}
	role := roleWithARN{Lookup: failed[snapshot.Role](err)}
	if role.State == snapshot.Unread {
		all, _ := a.listRoles(ctx)
		if listed, ok := lists.Find(all, func(r snapshot.ListedRole) bool { return strings.EqualFold(iam.NameOf(r.ARN), name) }); ok {
			role.arn, role.State, role.Value.Trust = listed.ARN, snapshot.Found, listed.Trust
		}
	}
	return role
}

func (a *accountReader) attachedPolicies(ctx context.Context, role string) snapshot.Lookup[[]string] {
	arns, err := awsclient.AllPages(ctx, awsiam.NewListAttachedRolePoliciesPaginator(a.iam, &awsiam.ListAttachedRolePoliciesInput{RoleName: &role}),
		func(page *awsiam.ListAttachedRolePoliciesOutput) []string { return attachedARNs(page.AttachedPolicies) })
	return listing(lists.Names(arns), err)
}

// inlinePolicies leaves a document that cannot be read empty.
func (a *accountReader) inlinePolicies(ctx context.Context, role string) snapshot.Lookup[[]snapshot.Policy] {
	names, listErr := awsclient.AllPages(ctx, awsiam.NewListRolePoliciesPaginator(a.iam, &awsiam.ListRolePoliciesInput{RoleName: &role}),
		func(page *awsiam.ListRolePoliciesOutput) []string { return page.PolicyNames })
	policies, err := parallel.Map(lists.Names(names), func(name string) (snapshot.Policy, error) {
		out, err := a.iam.GetRolePolicy(ctx, &awsiam.GetRolePolicyInput{RoleName: &role, PolicyName: &name})
		if err != nil {
			return snapshot.Policy{Name: name}, err
		}
		return snapshot.Policy{Name: name, Document: decodeDocument(out.PolicyDocument)}, nil
	})
	inline := listing(policies, listErr)
	inline.Failures = append(inline.Failures, failuresOf(err)...)
	return inline
}

func (a *accountReader) oidcProvider(ctx context.Context, arn string) snapshot.Lookup[snapshot.OIDCProvider] {
	out, err := a.iam.GetOpenIDConnectProvider(ctx, &awsiam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn})
	if err != nil {
		return failed[snapshot.OIDCProvider](err)
	}
	return snapshot.Have(snapshot.OIDCProvider{ClientIDs: lists.Names(out.ClientIDList)})
}
