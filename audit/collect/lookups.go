package collect

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// listing is the outcome of a read that keeps what it got even if it fails.
func listing[T any](value T, err error) snapshot.Lookup[T] {
	if err != nil {
		return snapshot.Lookup[T]{Value: value, Failures: failuresOf(err)}
	}
	return snapshot.Have(value)
}

// failed is the outcome of a read of one thing that brought nothing.
func failed[T any](err error) snapshot.Lookup[T] {
	if err != nil && unlessMissing(err) == nil {
		return snapshot.Missing[T]()
	}
	return snapshot.Lookup[T]{Failures: failuresOf(err)}
}

// unlessMissing drops AWS's answer that there is no such thing, which is no failure.
func unlessMissing(err error) error {
	if awsclient.HasCode(err, "NoSuchEntity", "ResourceNotFoundException", "QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue",
		"NotFoundException", "EffectivePolicyNotFoundException", "InvalidSnapshot.NotFound",
		"InvalidLaunchTemplateId.NotFound") {
		return nil
	}
	return err
}

// failuresOf keeps one failure for each way that an operation failed: the first by
// its text, so that the order of replies does not show.
func failuresOf(err error) []snapshot.Failure {
	if err == nil {
		return nil
	}
	failures := lists.Map(awsclient.Split(err), func(err error) snapshot.Failure {
		return snapshot.Failure{Operation: awsclient.FailedAction(err), Error: awsclient.Describe(err), Refusal: refusalOf(err)}
	})
	slices.SortFunc(failures, func(a, b snapshot.Failure) int {
		return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Refusal, b.Refusal), cmp.Compare(a.Error, b.Error))
	})
	return slices.CompactFunc(failures, func(a, b snapshot.Failure) bool { return a.Operation == b.Operation && a.Refusal == b.Refusal })
}

func refusalOf(err error) snapshot.Refusal {
	switch {
	case awsclient.IsGrantable(err):
		return snapshot.NotGranted
	case awsclient.IsDeniedBySCP(err):
		return snapshot.DeniedBySCP
	case awsclient.IsDenied(err):
		return snapshot.DeniedByPolicy
	}
	return ""
}

// addGaps records a failure that belongs to no look-up. err may be nil.
func (c *Collector) addGaps(s *snapshot.Snapshot, account, region string, err error, affects ...gap.Part) {
	c.addFailures(s, account, region, failuresOf(err), affects...)
}

func (c *Collector) addFailures(s *snapshot.Snapshot, account, region string, failures []snapshot.Failure, affects ...gap.Part) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, failure := range failures {
		s.Gaps = gap.Merge(append(s.Gaps, failure.Gap(account, region, "", affects...)))
	}
}

func (c *Collector) addNote(s *snapshot.Snapshot, note snapshot.Note) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.NotChecked = append(s.NotChecked, note)
	slices.SortFunc(s.NotChecked, func(a, b snapshot.Note) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Region, b.Region))
	})
}
