package collect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

var errAWSAlias = errors.New("describing an alias of AWS's would create its key")

// describeKey takes the ARN of a key or an alias, and also returns that of the key.
func (r regionReader) describeKey(ctx context.Context, arn string) (snapshot.KeyMetadata, snapshot.Lookup[string]) {
	if snapshot.IsAWSAlias(arn) {
		return snapshot.KeyMetadata{}, failed[string](awsclient.Failure(kms.ServiceID, "DescribeKey", "%w", errAWSAlias))
	}
	out, err := kms.NewFromConfig(r.cfg).DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: &arn})
	if err != nil {
		return snapshot.KeyMetadata{}, failed[string](err)
	}
	key := cmp.Or(out.KeyMetadata, new(types.KeyMetadata))
	metadata := snapshot.KeyMetadata{State: string(key.KeyState), Spec: string(key.KeySpec), AWSManaged: key.KeyManager == types.KeyManagerTypeAws}
	return metadata, snapshot.Have(aws.ToString(key.Arn))
}

func (r regionReader) key(ctx context.Context, arn string) snapshot.Key {
	metadata, outcome := r.describeKey(ctx, arn)
	key := snapshot.Key{Metadata: snapshot.WithValue(outcome, metadata)}
	if !outcome.Found() || metadata.AWSManaged {
		return key
	}
	client := kms.NewFromConfig(r.cfg)
	parallel.Do(
		func() { key.Policies = listing(keyPolicies(ctx, client, arn)) },
		func() { key.Aliases = listing(keyAliases(ctx, client, arn)) },
		func() { key.Tags = listing(keyTags(ctx, client, arn)) })
	return key
}

func keyPolicies(ctx context.Context, client *kms.Client, arn string) ([]snapshot.Policy, error) {
	names, err := awsclient.AllPages(ctx, kms.NewListKeyPoliciesPaginator(client, &kms.ListKeyPoliciesInput{KeyId: &arn}),
		func(page *kms.ListKeyPoliciesOutput) []string { return page.PolicyNames })
	// Every key has the default policy, and hardly any has another.
	if err != nil && !awsclient.IsDenied(err) {
		return nil, err
	}
	return parallel.Map(lists.Set(append(names, snapshot.DefaultKeyPolicy)), func(name string) (snapshot.Policy, error) {
		out, err := client.GetKeyPolicy(ctx, &kms.GetKeyPolicyInput{KeyId: &arn, PolicyName: &name})
		if err != nil {
			return snapshot.Policy{Name: name}, err
		}
		return snapshot.Policy{Name: name, Document: aws.ToString(out.Policy)}, nil
	})
}

func keyAliases(ctx context.Context, client *kms.Client, arn string) ([]string, error) {
	aliases, err := awsclient.AllPages(ctx, kms.NewListAliasesPaginator(client, &kms.ListAliasesInput{KeyId: &arn}),
		func(page *kms.ListAliasesOutput) []types.AliasListEntry { return page.Aliases })
	return lists.Names(lists.Map(aliases, func(alias types.AliasListEntry) string { return aws.ToString(alias.AliasName) })), err
}

func keyTags(ctx context.Context, client *kms.Client, arn string) (snapshot.Tags, error) {
	listed, err := awsclient.AllPages(ctx, kms.NewListResourceTagsPaginator(client, &kms.ListResourceTagsInput{KeyId: &arn}),
		func(page *kms.ListResourceTagsOutput) []types.Tag { return page.Tags })
	tags := snapshot.Tags{}
	for _, tag := range listed {
		tags[aws.ToString(tag.TagKey)] = aws.ToString(tag.TagValue)
	}
	return tags, err
}

// listGrants returns a grantee's grants on a key, ordered by ID.
func (r regionReader) listGrants(ctx context.Context, key, grantee string) ([]snapshot.KeyGrant, error) {
	pages := kms.NewListGrantsPaginator(kms.NewFromConfig(r.cfg), &kms.ListGrantsInput{KeyId: &key, GranteePrincipal: &grantee})
	listed, err := awsclient.AllPages(ctx, pages, func(page *kms.ListGrantsOutput) []types.GrantListEntry { return page.Grants })
	var grants []snapshot.KeyGrant
	for _, entry := range listed {
		if aws.ToString(entry.GranteePrincipal) != grantee {
			continue
		}
		grant := snapshot.KeyGrant{
			ID:         aws.ToString(entry.GrantId),
			Operations: lists.Map(entry.Operations, func(operation types.GrantOperation) string { return string(operation) }),
		}
		if limits := entry.Constraints; limits != nil {
			grant.EncryptionContext = map[string]string{}
			maps.Copy(grant.EncryptionContext, limits.EncryptionContextSubset)
			maps.Copy(grant.EncryptionContext, limits.EncryptionContextEquals)
		}
		grants = append(grants, grant)
	}
	slices.SortFunc(grants, func(a, b snapshot.KeyGrant) int { return cmp.Compare(a.ID, b.ID) })
	return grants, err
}
