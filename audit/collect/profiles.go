package collect

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsiam "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
)

func listedProfileOf(profile types.InstanceProfile) snapshot.ListedProfile {
	listed := snapshot.ListedProfile{ARN: aws.ToString(profile.Arn), CreatedAt: aws.ToTime(profile.CreateDate).UTC()}
	if len(profile.Roles) > 0 {
		listed.Role = aws.ToString(profile.Roles[0].Arn)
	}
	return listed
}

func (a *accountReader) listProfiles(ctx context.Context) ([]snapshot.ListedProfile, error) {
	return a.profileList.Get(struct{}{}, func() ([]snapshot.ListedProfile, error) {
		pages := awsiam.NewListInstanceProfilesPaginator(a.iam, &awsiam.ListInstanceProfilesInput{MaxItems: aws.Int32(largestPage)})
		profiles, err := awsclient.AllPages(ctx, pages, func(page *awsiam.ListInstanceProfilesOutput) []snapshot.ListedProfile {
			return lists.Map(page.InstanceProfiles, listedProfileOf)
		})
		slices.SortFunc(profiles, func(x, y snapshot.ListedProfile) int { return cmp.Compare(x.ARN, y.ARN) })
		return profiles, err
	})
}

// profile falls back on the listing, which lacks only the tags.
func (a *accountReader) profile(ctx context.Context, arn string) snapshot.Lookup[snapshot.InstanceProfile] {
	out, err := a.iam.GetInstanceProfile(ctx, &awsiam.GetInstanceProfileInput{InstanceProfileName: aws.String(iam.NameOf(arn))})
	if err == nil && out.InstanceProfile != nil {
		listed := listedProfileOf(*out.InstanceProfile)
		return snapshot.Have(snapshot.InstanceProfile{Role: listed.Role, CreatedAt: listed.CreatedAt, Tags: iamTags(out.InstanceProfile.Tags)})
	}
	profile := failed[snapshot.InstanceProfile](err)
	if profile.State == snapshot.Unread {
		all, _ := a.listProfiles(ctx)
		if listed, ok := lists.Find(all, func(p snapshot.ListedProfile) bool { return p.ARN == arn }); ok {
			profile.State, profile.Value = snapshot.Found, snapshot.InstanceProfile{Role: listed.Role, CreatedAt: listed.CreatedAt}
		}
	}
	return profile
}

func (a *accountReader) profileQuota(ctx context.Context) snapshot.Lookup[int] {
	out, err := a.iam.GetAccountSummary(ctx, &awsiam.GetAccountSummaryInput{})
	if err != nil {
		return failed[int](err)
	}
	return snapshot.Have(int(out.SummaryMap["InstanceProfilesQuota"]))
}
