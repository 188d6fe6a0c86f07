package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/securityhub"
	"github.com/aws/aws-sdk-go-v2/service/securityhub/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/siem"
)

const (
	// A batch may hold 100 findings and 6 MB, and a finding 240 KB. This many
	// fit whatever their size.
	findingsPerBatch = 24
	// Half of the account's quota, which other products share.
	batchesPerSecond = 5

	toArchiveState = "unarchived.json"
)

// hub imports findings into Security Hub. An import is an upsert by ID, so
// repeating one duplicates nothing.
type hub struct {
	client *securityhub.Client
	sts    *sts.Client
	region string
	store  store
}

// queueResolved records what is to be archived before the baseline, the only
// other trace of it, is replaced.
func (h *hub) queueResolved(ctx context.Context, a *account) error {
	a.toArchive = slices.Concat(a.report.Resolved, a.report.Superseded)
	var queued []report.Finding
	if err := h.store.readState(ctx, a, toArchiveState, &queued); err != nil {
		return err
	}
	if len(queued)+len(a.toArchive) == 0 {
		return nil
	}
	// A finding that has come back is no longer to be archived.
	current := map[string]bool{}
	for _, f := range slices.Concat(a.report.Findings, a.toArchive) {
		current[f.ID] = true
	}
	queued = slices.DeleteFunc(queued, func(f report.Finding) bool { return current[f.ID] })
	a.toArchive = slices.Concat(a.toArchive, queued)
	return h.store.writeState(ctx, a, toArchiveState, a.toArchive)
}

func (h *hub) deliver(ctx context.Context, accounts []*account) error {
	// Security Hub takes findings only under the caller's own account.
	identity, err := h.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return err
	}
	caller, err := arn.Parse(aws.ToString(identity.Arn))
	if err != nil {
		return err
	}
	importer := siem.ASFFOptions{Partition: caller.Partition, Region: h.region, Account: caller.AccountID, Now: time.Now()}
	limiter := rate.NewLimiter(batchesPerSecond, accountsAtOnce)

	return forEachAccount(ctx, accounts, func(ctx context.Context, a *account) error {
		pending := *a.report
		pending.Resolved = a.toArchive
		var errs []error
		for batch := range slices.Chunk(siem.ASFF(&pending, importer), findingsPerBatch) {
			if err := limiter.Wait(ctx); err != nil {
				return errors.Join(joinFirstErrors(errs), err)
			}
			errs = append(errs, h.importBatch(ctx, batch))
		}
		// A queue that could not be read must not be emptied.
		if err := joinFirstErrors(errs); err != nil || len(a.toArchive) == 0 || !a.canReplaceBaseline {
			return err
		}
		return h.store.writeState(ctx, a, toArchiveState, []report.Finding{})
	})
}

func (h *hub) importBatch(ctx context.Context, batch []siem.ASFFFinding) error {
	// The SDK's fields have the format's own names, so JSON converts between them.
	var findings []types.AwsSecurityFinding
	data, err := json.Marshal(batch)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &findings, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	reply, err := h.client.BatchImportFindings(ctx, &securityhub.BatchImportFindingsInput{Findings: findings})
	if err != nil {
		return err
	}
	// The call succeeds even if every finding was refused.
	refused := max(int(aws.ToInt32(reply.FailedCount)), len(reply.FailedFindings))
	if refused == 0 {
		return nil
	}
	errs := []error{fmt.Errorf("%d of %d findings were refused", refused, len(batch))}
	for _, f := range reply.FailedFindings {
		errs = append(errs, fmt.Errorf("%s: %s: %s", aws.ToString(f.Id), aws.ToString(f.ErrorCode), aws.ToString(f.ErrorMessage)))
	}
	return joinFirstErrors(errs)
}
