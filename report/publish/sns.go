package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/report"
)

const announcedState = "notified.json"

// announced is what the topic's readers know of one account.
type announced struct {
	// Findings holds, by ID, the status with which an open finding was announced.
	Findings   map[string]report.Status `json:"findings"`
	Incomplete bool                     `json:"incomplete"`
}

// notifier sends one message a run, if there is news.
type notifier struct {
	client *sns.Client
	topic  string
	store  store

	mu sync.Mutex
	// unsaved holds, by account, the records that are not in S3. A retry that
	// reaches the same process then repeats nothing.
	unsaved map[string]announced
}

// notify records a message only after sending it: dying between the two repeats
// the message, where the other order would lose it.
func (n *notifier) notify(ctx context.Context, accounts []*account) error {
	before, readErr := n.loadRecords(ctx, accounts)

	var (
		known []*account
		all   notification
	)
	after := map[string]announced{}
	for _, a := range accounts {
		// Without its record, everything in an account would be announced again.
		if was, ok := before[a.id]; ok {
			known = append(known, a)
			after[a.id] = was.withoutEnded(a)
			all.add(a, after[a.id])
		}
	}
	// A gap that concerns every account is in the report of each.
	all.gaps = gap.Merge(all.gaps)
	sendErr := n.send(ctx, all)

	saveErr := forEachAccount(ctx, known, func(ctx context.Context, a *account) error {
		now := after[a.id]
		if sendErr == nil {
			now.addSent(a)
		}
		return n.saveRecord(ctx, a, before[a.id], now)
	})
	return errors.Join(readErr, sendErr, saveErr)
}

// withoutEnded forgets what has ended, so that it is announced if it comes back.
func (record announced) withoutEnded(a *account) announced {
	kept := announced{Findings: map[string]report.Status{}, Incomplete: record.Incomplete && !a.report.Complete}
	if !a.compared {
		maps.Copy(kept.Findings, record.Findings)
	}
	for _, f := range a.report.Findings {
		if status := record.statusOf(&f); status != "" && f.Status != report.Waived {
			kept.Findings[f.ID] = status
		}
	}
	return kept
}

// statusOf returns the worst status with which f's cause was announced, under any
// of its IDs, or "".
func (record announced) statusOf(f *report.Finding) report.Status {
	statuses := []report.Status{record.Findings[f.ID], record.Findings[f.Alias.ID]}
	// Only the baseline tells whether the unsplit finding named this one's action.
	if f.Change == report.Unchanged {
		statuses = append(statuses, record.Findings[f.SplitFrom])
	}
	if slices.Contains(statuses, report.Fail) {
		return report.Fail
	}
	return cmp.Or(statuses...)
}

// isNew reports whether f is yet to be announced. An unknown in a cluster with a gap is not:
// the gap that caused it is.
func (record announced) isNew(f *report.Finding, r *report.Report) bool {
	switch f.Status {
	case report.Fail:
		return record.Findings[f.ID] != report.Fail
	case report.Unknown:
		return record.Findings[f.ID] == "" && f.Change != report.Carried && !r.HasGap(f.ClusterKey())
	default:
		return false
	}
}

func (record *announced) addSent(a *account) {
	record.Incomplete = !a.report.Complete
	for _, f := range a.report.Findings {
		if record.isNew(&f, a.report) {
			record.Findings[f.ID] = f.Status
		}
	}
}

// loadRecords leaves out the accounts whose record cannot be read.
func (n *notifier) loadRecords(ctx context.Context, accounts []*account) (map[string]announced, error) {
	ctx, cancel := withHalfTheTime(ctx)
	defer cancel()
	records := map[string]announced{}
	err := forEachAccount(ctx, accounts, func(ctx context.Context, a *account) error {
		record, ok := n.unsaved[a.id]
		if !ok {
			if err := n.store.readState(ctx, a, announcedState, &record); err != nil {
				return err
			}
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		records[a.id] = record
		return nil
	})
	return records, err
}

func (n *notifier) saveRecord(ctx context.Context, a *account, before, now announced) error {
	n.mu.Lock()
	_, wasUnsaved := n.unsaved[a.id]
	n.mu.Unlock()
	if !wasUnsaved && before.Incomplete == now.Incomplete && maps.Equal(before.Findings, now.Findings) {
		return nil
	}
	err := n.store.writeState(ctx, a, announcedState, now)

	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil || n.store.folder == nil {
		n.unsaved[a.id] = now
	} else {
		delete(n.unsaved, a.id)
	}
	return err
}

func (n *notifier) send(ctx context.Context, all notification) error {
	if len(all.findings)+len(all.gaps) == 0 {
		return nil
	}
	ctx, cancel := withHalfTheTime(ctx)
	defer cancel()
	body := all.body(n.store.folder)
	input := &sns.PublishInput{
		TopicArn: &n.topic, Subject: new(all.subject()), Message: &body,
		MessageAttributes: map[string]types.MessageAttributeValue{
			"severity": {DataType: new("String"), StringValue: new(all.worst())},
		},
	}
	if strings.HasSuffix(n.topic, ".fifo") {
		input.MessageGroupId = new("karpaudit")
		input.MessageDeduplicationId = new(fmt.Sprintf("%x", sha256.Sum256([]byte(body))))
	}
	_, err := n.client.Publish(ctx, input)
	return err
}
