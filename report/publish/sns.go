package publish

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/report"
)

const toldState = "notified.json"

// told is what the topic's readers know of one account.
type told struct {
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
	unsaved map[string]told
}

// notify records a message only after sending it: dying between the two repeats
// the message, where the other order would lose it.
func (n *notifier) notify(ctx context.Context, accounts []*account) error {
	before, readErr := n.recall(ctx, accounts)

	var (
		known []*account
		all   news
	)
	after := map[string]told{}
	for _, a := range accounts {
		// Without its record, everything in an account would be announced again.
		if was, ok := before[a.id]; ok {
			known = append(known, a)
			after[a.id] = was.stillTrue(a)
			all.add(a, after[a.id])
		}
	}
	// A gap that concerns every account is in the report of each.
	all.gaps = gap.Merge(all.gaps)
	sendErr := n.send(ctx, all)

	saveErr := forEach(ctx, known, func(ctx context.Context, a *account) error {
		now := after[a.id]
		if sendErr == nil {
			now.learn(a)
		}
		return n.remember(ctx, a, before[a.id], now)
	})
	return errors.Join(readErr, sendErr, saveErr)
}

// stillTrue forgets what has ended, so that it is news if it comes back.
func (t told) stillTrue(a *account) told {
	kept := told{Findings: map[string]report.Status{}, Incomplete: t.Incomplete && !a.report.Complete}
	if !a.compared {
		maps.Copy(kept.Findings, t.Findings)
	}
	for _, f := range a.report.Findings {
		if status, ok := t.Findings[f.ID]; ok && f.Status != report.Waived {
			kept.Findings[f.ID] = status
		}
	}
	return kept
}

// lacks reports whether f is news. An unknown in a cluster with a gap is not:
// the gap that caused it is.
func (t told) lacks(f *report.Finding, r *report.Report) bool {
	switch f.Status {
	case report.Fail:
		return t.Findings[f.ID] != report.Fail
	case report.Unknown:
		return t.Findings[f.ID] == "" && f.Change != report.Carried && !r.HasGap(f.Account, f.Region, f.Cluster)
	default:
		return false
	}
}

func (t *told) learn(a *account) {
	t.Incomplete = !a.report.Complete
	for _, f := range a.report.Findings {
		if t.lacks(&f, a.report) {
			t.Findings[f.ID] = f.Status
		}
	}
}

// recall leaves out the accounts whose record cannot be read.
func (n *notifier) recall(ctx context.Context, accounts []*account) (map[string]told, error) {
	ctx, cancel := withHalfTheTime(ctx)
	defer cancel()
	records := map[string]told{}
	err := forEach(ctx, accounts, func(ctx context.Context, a *account) error {
		record, ok := n.unsaved[a.id]
		if !ok {
			if err := n.store.readState(ctx, a, toldState, &record); err != nil {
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

func (n *notifier) remember(ctx context.Context, a *account, before, now told) error {
	n.mu.Lock()
	_, overdue := n.unsaved[a.id]
	n.mu.Unlock()
	if !overdue && before.Incomplete == now.Incomplete && maps.Equal(before.Findings, now.Findings) {
		return nil
	}
	err := n.store.writeState(ctx, a, toldState, now)

	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil || n.store.folder == nil {
		n.unsaved[a.id] = now
	} else {
		delete(n.unsaved, a.id)
	}
	return err
}

func (n *notifier) send(ctx context.Context, all news) error {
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
