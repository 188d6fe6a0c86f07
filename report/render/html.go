package render

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

var (
	//go:embed assets/page.html
	pageSource string
	//go:embed assets/page.css
	pageStyle string
	//go:embed assets/page.js
	pageScript string

	pageTemplate = sync.OnceValue(func() *template.Template {
		functions := template.FuncMap{"breakable": breakable, "foldNotices": fold[notice], "foldPlaces": fold[string], "join": strings.Join}
		return template.Must(template.New("page").Funcs(functions).Parse(pageSource))
	})
)

type page struct {
	Policy                                string
	Style                                 template.CSS
	Script                                template.JS
	Tool                                  string
	Scope, Qualifiers, Conclusion, Totals string
	Status                                report.Status
	Figures                               []figure
	Clusters                              []pageCluster
	// Places are the choices of the cluster filter.
	Places                []string
	Kinds                 []result
	Sections              []pageSection
	Gaps, Warnings, Notes []notice
	Permissions           string
	Rules                 []report.Rule
}

func writeHTML(w io.Writer, r *report.Report, failOn report.Severity) error {
	// The text is passed through text.EscapeLines below, and the hashes must match.
	style, script := text.EscapeLines(pageStyle), text.EscapeLines(pageScript)
	rows := clusterRows(r)
	// The table scrolls, and must not hide a broken cluster below healthy ones.
	sortWorstFirst(rows)
	p := page{
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; " +
			"style-src " + hashSource(style) + "; script-src " + hashSource(script),
		Style:  template.CSS(style), //nolint:gosec // An embedded file.
		Script: template.JS(script), //nolint:gosec // An embedded file.
		Tool:   text.JoinNonEmpty(" ", "karpaudit", r.ToolVersion),
		Scope:  scopeLine(r), Qualifiers: qualifiers(r), Totals: totals(r),
		Figures: figures(r, rows, failOn), Clusters: pageClusters(r, rows), Places: places(r),
		Gaps: noticesOfGaps(r, r.Gaps), Warnings: warningNotices(r), Notes: noteNotices(r),
		Permissions: missingPermissions(r),
		Rules:       r.Rules,
	}
	p.Conclusion, p.Status = Conclusion(r, failOn)
	p.Sections, p.Kinds = pageSections(r)

	var out strings.Builder
	if err := pageTemplate().Execute(&out, p); err != nil {
		return err
	}
	_, err := io.WriteString(w, text.EscapeLines(out.String())+"\n")
	return err
}

func hashSource(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// places includes those of carried and resolved findings, whose clusters may be gone.
func places(r *report.Report) []string {
	ofFinding := func(f report.Finding) string { return f.ClusterKey().String() }
	all := lists.Map(r.Clusters, func(c report.Cluster) string { return c.ClusterKey().String() })
	all = append(all, lists.Map(r.Findings, ofFinding)...)
	return lists.Names(append(all, lists.Map(r.Resolved, ofFinding)...))
}

// folded is a long list, of which the rest opens on a click.
type folded[T any] struct{ First, Rest []T }

func fold[T any](items []T) folded[T] {
	shown := min(len(items), shownPlaces)
	return folded[T]{items[:shown], items[shown:]}
}

var (
	// longWord is one that may not fit on a phone's line.
	longWord     = regexp.MustCompile(`\S{32,}`)
	segmentBreak = strings.NewReplacer("/", "/<wbr>", ":", ":<wbr>")
)

// breakable lets a browser wrap an ARN or a tag key between its segments.
func breakable(content string) template.HTML {
	escaped := template.HTMLEscapeString(content)
	return template.HTML(longWord.ReplaceAllStringFunc(escaped, segmentBreak.Replace)) //nolint:gosec // Escaped above.
}
