package audit

import (
	"fmt"
	"strings"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

// upgradeNotes names the stops between the version that runs and the one that is judged.
func (c *judgedCluster) upgradeNotes() []report.Note {
	in := c.install
	stops := karpenter.StopsBetween(in.Version.Running, in.Version.Stated)
	// With nothing launched, the running version may be no more than a guess.
	if len(stops) == 0 || len(in.Nodes.Value)+len(in.LaunchTemplates.Value) == 0 {
		return nil
	}
	steps := lists.Map(stops, func(stop karpenter.Stop) string { return fmt.Sprintf("At %s, %s.", stop.Name, stop.Task) })
	return []report.Note{{Account: c.account.Observed.ID, Region: in.Region, Cluster: in.Name, Message: fmt.Sprintf(
		"The upgrade to %s has steps on the way. %s Only %[1]s was judged: scan for each of these versions before you install it.",
		in.Version.Stated, strings.Join(steps, " "),
	)}}
}
