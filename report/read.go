package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const needJSON = "write one with `karpaudit scan --format json`"

// Read parses a JSON report of this or an earlier schema version. Fields that
// it does not know are ignored: adding one does not raise the version.
func Read(data []byte) (*Report, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return nil, errors.New("not a JSON report: " + needJSON)
	}
	// The version comes first, since a newer report may not fit our types.
	var head struct {
		SchemaVersion int         `json:"schemaVersion"`
		Findings      *[]struct{} `json:"findings"`
		// Only a snapshot has this, and its versions are not those of reports.
		TakenAt jsontext.Value `json:"takenAt"`
	}
	err := json.Unmarshal(data, &head)
	switch {
	case head.TakenAt != nil:
		return nil, errors.New("this is a snapshot, not a report: " + needJSON)
	case head.SchemaVersion > SchemaVersion:
		return nil, fmt.Errorf("the report has schema version %d and this release reads up to %d: upgrade karpaudit",
			head.SchemaVersion, SchemaVersion)
	case err != nil:
		return nil, damaged(err)
	case head.SchemaVersion < 1 || head.Findings == nil:
		return nil, errors.New("not a karpaudit report: " + needJSON)
	}

	var r Report
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, damaged(err)
	}
	for i, f := range r.Findings {
		if f.ID == "" || f.Rule == "" || f.Severity.Rank() == 0 || statusOrder(f.Status) < 0 {
			return nil, damaged(fmt.Errorf("finding %d lacks a valid id, rule, severity or status", i+1))
		}
	}
	return &r, nil
}

func damaged(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the report is cut short: " + needJSON)
	}
	return fmt.Errorf("the report is damaged: %w", err)
}
