package render

import (
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/karpaudit/karpaudit/internal/text"
)

// clusterTable writes the summary table. Each cell has a fact above its source.
func (term *terminal) clusterTable(rows []clusterRow, withAccount bool) error {
	if len(rows) == 0 {
		return nil
	}
	nameWidth, roleWidth := term.nameWidths(rows)
	var out strings.Builder
	table := tablewriter.NewTable(&out,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Symbols:  tw.NewSymbols(tw.StyleLight),
			Settings: tw.Settings{Separators: tw.Separators{BetweenColumns: tw.Off}},
		})),
		tablewriter.WithPadding(tw.Padding{Right: "  ", Overwrite: true}),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithTrimLine(tw.Off),
		tablewriter.WithAlignment(tw.Alignment{tw.AlignLeft, tw.AlignRight, tw.AlignLeft, tw.AlignLeft, tw.AlignLeft}),
	)
	table.Header("CLUSTER", "NODES", "KARPENTER", "CONTROLLER", "RESULT")
	for i, row := range rows {
		if i > 0 && len(rows) <= spacedRows {
			if err := table.Append("", "", "", "", ""); err != nil {
				return err
			}
		}
		name := []span{{bold, row.Name}, {dim, row.Region}}
		if withAccount {
			name = append(name, span{dim, row.Account})
		}
		var results []span
		for _, result := range row.Results {
			results = append(results, span{styles[result.Kind], result.String()})
		}
		err := table.Append(
			term.cell(nameWidth, name...),
			row.Nodes(),
			term.cell(versionWidth, span{plain, row.Karpenter}, span{dim, row.KarpenterFrom}),
			term.cell(roleWidth, span{plain, row.Role}, span{dim, row.RoleFrom}),
			term.cell(resultWidth, results...))
		if err != nil {
			return err
		}
	}
	if err := table.Render(); err != nil {
		return err
	}
	term.blank()
	for line := range strings.Lines(out.String()) {
		term.line(0, strings.TrimRight(line, " \n"))
	}
	return nil
}

const (
	// spacedRows is the most rows that are set a line apart.
	spacedRows = 12

	nodesWidth   = len("100000")
	versionWidth = len("CloudTrail")
	resultWidth  = len("10 critical")
)

// nameWidths shares out what the fixed columns leave: a name that needs less
// than half gives the rest to the other.
func (term *terminal) nameWidths(rows []clusterRow) (name, role int) {
	name, role = len("111122223333"), len("CONTROLLER")
	for _, row := range rows {
		name = max(name, text.Width(text.Escape(row.Name)), len(row.Region))
		role = max(role, text.Width(text.Escape(row.Role)), len(row.RoleFrom))
	}
	room := term.width - nodesWidth - versionWidth - resultWidth - 5*2
	name = min(name, max(room/2, room-role))
	return name, room - name
}

func (term *terminal) cell(width int, spans ...span) string {
	var lines []string
	for _, sp := range spans {
		content := strings.TrimSpace(text.Escape(sp.text))
		if content == "" {
			continue
		}
		for _, line := range text.Wrap(content, width) {
			lines = append(lines, term.colorize(sp.style, line))
		}
	}
	return strings.Join(lines, "\n")
}
