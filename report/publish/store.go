package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/karpaudit/karpaudit/report"
)

// store lays out the folder of reports. With no folder it holds nothing.
type store struct{ folder *Location }

func (s store) latest(a *account) *Location { return s.folder.Join("latest", a.id+".json") }

// dated names one object a day, so a retry overwrites instead of adding.
func (s store) dated(a *account) *Location {
	day := a.report.ScannedAt.UTC().Format(time.DateOnly)
	return s.folder.Join("reports", "account="+a.id, "day="+day, "report.json")
}

// compare marks the account's findings against its latest report. One that
// cannot be read is an error: taking it for none would forget open findings.
func (s store) compare(ctx context.Context, a *account) error {
	if s.folder == nil {
		a.compared = true
		return nil
	}
	baseline := &report.Report{}
	etag, err := s.latest(a).Read(ctx, func(body io.Reader) error {
		data, err := io.ReadAll(body)
		if err != nil {
			return err
		}
		if baseline, err = report.Read(data); err != nil {
			return fmt.Errorf("%w; restore an earlier version, or delete it to start afresh", err)
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// What only the later scan saw would pass for resolved.
	if baseline.ScannedAt.After(a.report.ScannedAt) {
		a.superseded = true
		return fmt.Errorf("%s is from a later scan than this one; run again", s.latest(a))
	}
	a.report.CompareBaseline(baseline)
	a.compared, a.etag = true, etag
	return nil
}

func (s store) save(ctx context.Context, a *account) error {
	if s.folder == nil {
		return nil
	}
	datedCtx, cancel := withHalfTheTime(ctx)
	defer cancel()
	err := s.dated(a).WriteJSON(datedCtx, a.report)
	if a.canReplaceBaseline {
		// If another run got there first, its findings must not be overwritten.
		err = errors.Join(err, s.latest(a).replaceJSON(ctx, a.report, a.etag))
	}
	return err
}

// readState leaves value alone if the record was never written.
func (s store) readState(ctx context.Context, a *account, name string, value any) error {
	if s.folder == nil {
		return nil
	}
	if err := s.folder.Join("state", a.id, name).ReadJSON(ctx, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s store) writeState(ctx context.Context, a *account, name string, value any) error {
	if s.folder == nil {
		return nil
	}
	return s.folder.Join("state", a.id, name).WriteJSON(ctx, value)
}
