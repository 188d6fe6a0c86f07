package publish

import (
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

// metrics writes CloudWatch's embedded metric format.
type metrics struct {
	log       io.Writer
	namespace string
}

type metricLine struct {
	AWS struct {
		Timestamp         int64
		CloudWatchMetrics [1]metricDirective
	} `json:"_aws"`
	Account string         `json:",omitempty"`
	Values  map[string]int `json:",embed"` //nolint:staticcheck // it does not know this option of JSON v2
}

type metricDirective struct {
	Namespace  string
	Dimensions [1][]string
	Metrics    []metricDefinition
}

type metricDefinition struct{ Name, Unit string }

// writeGauges gives each account's levels. Being levels, they can be written
// again by a retry without changing a graph of their maximum.
func (m metrics) writeGauges(accounts []*account) error {
	for _, a := range accounts {
		r := a.report
		// CloudWatch bills by the metric, and most accounts have no Karpenter.
		if len(r.Clusters)+len(r.Findings)+len(r.Resolved)+len(r.Gaps) == 0 {
			continue
		}
		gauges := map[string]int{"Failed": 0, "Critical": 0, "Unknown": r.Summary.Unknown, "Gaps": len(r.Gaps)}
		for _, f := range r.Findings {
			// A failure that could not be judged again must not make a graph dip.
			if f.LastDecidedStatus() == report.Fail {
				gauges["Failed"]++
				if f.Severity == report.Critical {
					gauges["Critical"]++
				}
			}
		}
		if err := m.write(a.id, gauges); err != nil {
			return err
		}
	}
	return nil
}

// writeHeartbeat feeds the alarm for a missing run.
func (m metrics) writeHeartbeat() error {
	return m.write("", map[string]int{"Published": 1})
}

func (m metrics) write(account string, values map[string]int) error {
	if m.namespace == "" {
		return nil
	}
	line := metricLine{Account: account, Values: values}
	line.AWS.Timestamp = time.Now().UnixMilli()
	directive := &line.AWS.CloudWatchMetrics[0]
	directive.Namespace = m.namespace
	if account != "" {
		directive.Dimensions[0] = []string{"Account"}
	}
	for _, name := range lists.Keys(values) {
		directive.Metrics = append(directive.Metrics, metricDefinition{Name: name, Unit: "Count"})
	}
	data, err := json.Marshal(line, json.Deterministic(true))
	if err != nil {
		return err
	}
	// One write, since a metric must have its log event to itself.
	_, err = fmt.Fprintf(m.log, "%s\n", data)
	return err
}
