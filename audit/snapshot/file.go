package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const takeAnother = "take a new one with `karpaudit collect --output FILE`"

// Write encodes the snapshot as JSON. Equal snapshots give equal bytes.
func (s *Snapshot) Write(w io.Writer) error {
	if err := json.MarshalWrite(w, s, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// Read decodes what any release wrote. Its errors are one line that says what to do.
func Read(data []byte) (*Snapshot, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the snapshot is empty: " + takeAnother)
	}
	s, err := decode(data)
	if err != nil || s.TakenAt.IsZero() || s.Accounts == nil {
		return nil, diagnose(data, err)
	}
	if err := s.validate(); err != nil {
		return nil, fmt.Errorf("the snapshot is damaged (%w): %s", err, takeAnother)
	}
	return s, nil
}

var errOtherFormat = errors.New("not a snapshot of a known format")

// decode tries the current format first. An older file fails that at once, since
// the formats differ in the type of an account's regions.
func decode(data []byte) (*Snapshot, error) {
	var current struct {
		Snapshot
		// Findings gives away a report, which has several of a snapshot's fields.
		Findings jsontext.Value `json:"findings"`
	}
	err := json.Unmarshal(data, &current)
	if current.SchemaVersion == SchemaVersion && current.Findings == nil {
		return &current.Snapshot, err
	}
	var old struct {
		Format1
		Findings jsontext.Value `json:"findings"`
	}
	if err := json.Unmarshal(data, &old); err != nil {
		return nil, err
	}
	if old.SchemaVersion != 1 || old.Findings != nil {
		return nil, errOtherFormat
	}
	return old.Migrate(), nil
}

// diagnose says why data is no snapshot of this version. It decodes the file a
// second time, loosely, because a newer format may fail on any field.
func diagnose(data []byte, cause error) error {
	var head struct {
		SchemaVersion int            `json:"schemaVersion"`
		Accounts      jsontext.Value `json:"accounts"`
		Findings      jsontext.Value `json:"findings"`
	}
	var syntax *jsontext.SyntacticError
	var semantic *json.SemanticError
	switch err := json.Unmarshal(data, &head); {
	case !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return errors.New("this is not a snapshot, which is a JSON object: " + takeAnother)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the snapshot is cut short: " + takeAnother)
	case errors.As(err, &syntax):
		return fmt.Errorf("the snapshot is damaged (bad JSON at byte %d): %s", syntax.ByteOffset, takeAnother)
	case head.Findings != nil:
		return errors.New("this is a report, not a snapshot: " + takeAnother)
	case head.SchemaVersion > SchemaVersion:
		return fmt.Errorf("the snapshot has format %d and this release reads %d: upgrade karpaudit", head.SchemaVersion, SchemaVersion)
	case head.SchemaVersion < 1 || head.Accounts == nil:
		return errors.New("this is not a snapshot: " + takeAnother)
	case errors.As(cause, &semantic):
		return fmt.Errorf("the snapshot is damaged (bad value at %q): %s", semantic.JSONPointer, takeAnother)
	}
	return errors.New("the snapshot is damaged (it lacks its time or its accounts): " + takeAnother)
}

// validate refuses what would crash its readers or drop out of an audit unseen.
func (s *Snapshot) validate() error {
	for i, account := range s.Accounts {
		if account == nil || account.ID == "" || account.Partition == "" {
			return fmt.Errorf("account %d is null or lacks its ID or partition", i+1)
		}
		for name, region := range account.Regions {
			if name == "" || region == nil || slices.Contains(slices.Collect(maps.Values(region.EKS)), nil) {
				return fmt.Errorf("account %q has a cluster or region that is null or lacks its name", account.ID)
			}
			nodes := [][]Instance{region.Nodes.Value}
			for _, cluster := range region.Format1Clusters {
				nodes = append(nodes, cluster.Nodes.Value)
			}
			if slices.ContainsFunc(nodes, lacksID) {
				return fmt.Errorf("a node in %q is null or lacks its ID", name)
			}
		}
	}
	return nil
}

func lacksID(nodes []Instance) bool {
	return slices.ContainsFunc(nodes, func(node Instance) bool { return node.ID == "" })
}
