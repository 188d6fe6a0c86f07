package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit"
)

const defaultBatchSize = 25

var errNoFolderForBatches = errors.New("batches are kept in S3: set " + envPrefix + "REPORTS")

// batchList names the batches. Their accounts and SCPs travel through S3, since one
// account's SCPs can be half of what Step Functions passes between states.
type batchList struct {
	Batches []string `json:"batches"`
}

func (f *function) splitIntoBatches(ctx context.Context, opts audit.Options, size int) (*batchList, error) {
	if f.reports == nil {
		return nil, errNoFolderForBatches
	}
	if size <= 0 {
		size = defaultBatchSize
	}
	opts.Timeout, _ = divideTime(ctx)
	members, err := f.members(ctx, opts)
	if err != nil {
		return nil, err
	}
	p, run := &batchList{Batches: []string{}}, rand.Text()
	for batch := range slices.Chunk(members, size) {
		name := fmt.Sprintf("%s/%d.json", run, len(p.Batches)+1)
		if err := f.reports.Join("batches", name).WriteJSON(ctx, batch); err != nil {
			return nil, err
		}
		p.Batches = append(p.Batches, name)
	}
	return p, nil
}

func (f *function) readBatch(ctx context.Context, name string) ([]audit.Member, error) {
	if f.reports == nil {
		return nil, errNoFolderForBatches
	}
	var members []audit.Member
	file := f.reports.Join("batches", name)
	if err := file.ReadJSON(ctx, &members); err != nil {
		return nil, err
	}
	// No members would mean the whole organization.
	if len(members) == 0 {
		return nil, fmt.Errorf("%s names no account", file)
	}
	return members, nil
}
