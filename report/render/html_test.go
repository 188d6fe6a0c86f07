package render

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

const markupTag = `</pre><b id="tag">bold</b> & "quoted"`

func TestTagsStayTextInHTML(t *testing.T) {
	if out := rendered(t, reporttest.WithTextEverywhere(markupTag), HTML, Options{}); strings.Contains(out, `<b id=`) || !strings.Contains(out, "&lt;b id=") {
		t.Error("a tag became markup, or is missing")
	}
}

// fleet has a cluster of each kind, a resolved finding, an account that could not
// be entered, and more gaps than the page shows at first.
func fleet(t *testing.T) *report.Report {
	t.Helper()
	r := reporttest.Mixed(t)
	for i, f := range r.Findings {
		if f.ID == reporttest.CannotTerminate(1).ID {
			r.Findings[i] = reporttest.CannotTerminate(10_000)
		}
		if f.Cluster == "batch" && f.Rule == "cannot-tag" {
			r.Findings[i].Message = markupTag
		}
	}
	r.Findings = append(r.Findings,
		reporttest.Finding("cannot-tag", report.Low, report.Fail, "batch", "A small matter."),
		reporttest.Finding("cannot-tag", report.Medium, report.Fail, "api", "Tagging is denied."))
	r.Findings[len(r.Findings)-2].ID = "00000000000000aa"
	for _, name := range []string{"api", "a-healthy-one"} {
		reporttest.AddCluster(r, name, 1, "irsa", report.Version{Judged: "1.7", Source: "tags"})
	}
	r.NotChecked = append(r.NotChecked, report.Note{Account: reporttest.Account, Region: reporttest.Region, Cluster: "a-healthy-one", Message: "Its KMS key."})
	resolved := reporttest.Finding("cannot-launch", report.Critical, report.Fail, "prod", "Karpenter cannot launch nodes.")
	resolved.Change, resolved.Fix.Summary = report.Resolved, "Allow it."
	r.Resolved = []report.Finding{resolved}
	r.Gaps = nil
	for i := range 25 {
		r.Gaps = append(r.Gaps,
			report.Gap{Account: "444455556666", Operation: "iam:GetRole", Error: fmt.Sprintf("denied on role-%02d", i)},
			report.Gap{Account: "444455556666", Region: fmt.Sprintf("region-%02d", i), Operation: "ec2:DescribeInstances", Error: "timed out"})
	}
	r.Finish()
	return r
}

// pageHelpers are the functions that the steps of TestPageInABrowser use.
const pageHelpers = `
	window.$ = (selector) => document.querySelector(selector);
	window.texts = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent.trim()).join();
	window.shown = () => texts(".finding:not([hidden]) > summary b");
	window.search = (text) => { $("#query").value = text; $("#query").dispatchEvent(new Event("input", {bubbles: true})); return shown(); };
	window.settled = async () => { for (let i = 0; i < 4; i++) await new Promise(requestAnimationFrame); };
	window.navigated = (act) => new Promise((done) => { addEventListener("hashchange", done, {once: true}); act(); }).then(settled);
	window.isOnTop = (e) => { const box = e.getBoundingClientRect(); return e.contains(document.elementFromPoint(box.left + 20, box.top + 5)); };
	""`

func TestPageInABrowser(t *testing.T) {
	r := fleet(t)
	html := rendered(t, r, HTML, Options{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, html) }))
	defer server.Close()
	b := openBrowser(t)
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		b.call(domain+".enable", "{}")
	}
	b.call("Emulation.setFocusEmulationEnabled", `{"enabled": true}`)

	const (
		everything = "cannot-terminate,cannot-tag,cannot-tag,cannot-tag,3 rules,can-pass-any-role,cannot-launch"
		enter      = "press Enter"
		phone      = 390
	)
	waived := r.Findings[slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Status == report.Waived })].ID
	grouped := r.Findings[slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Message == markupTag })].ID
	lastNode := reporttest.Instances(10_000)[9_999]
	type step struct{ script, want string }
	jobs := []struct {
		name, fragment string
		width          int
		steps          []step
	}{
		{"read the top", "", 1280, []step{
			{`texts(".figures b")`, "2 of 5,4 of 5,1 of 2"},
			{`texts(".pick")`, "prod,batch,api,a-healthy-one,staging"},
			{`texts(".clusters tr:nth-child(3) .badge")`, "3 unknown, up to critical,1 low"},
			{`shown()`, everything},
			{`String($("#tag"))`, "null"},
			{`[...new Set(document.body.textContent.match(/first seen \S+?-..-../g))].join()`, "first seen 2027-01-02"},
			{`texts(".resolved .sentence") + texts(".finding.resolved .badge, .resolved .fix")`, "Was: Karpenter cannot launch nodes.RESOLVED"},
		}},
		{"search", "", 1280, []step{
			{`search("bold")`, "3 rules"},
			{`search("shared NODE") + $(".finding.waived").open`, "can-pass-any-roletrue"},
			{`search("(") && String($(".finding.waived").open)`, "false"},
			{fmt.Sprintf(`search(%q) + ": " + $("#count").textContent`, lastNode), "cannot-terminate: Showing 1 of 9 findings"},
			{`settled().then(() => {
			    const [hit] = CSS.highlights.get("hit"), range = new Range();
			    range.setStart(hit.startContainer, hit.startOffset); range.setEnd(hit.endContainer, hit.endOffset);
			    const word = range.getBoundingClientRect(), list = $(".resources[open] pre").getBoundingClientRect();
			    return range + (word.top >= list.top && word.bottom <= list.bottom) })`, lastNode + "true"},
			{`$(".kinds [value=medium]").click(); $("#count").textContent`, "Showing 0 of 9 findings; the other filters hide 1 that the search found"},
			{`$("#clear").focus(); ""`, ""},
			{enter, ""},
			{`shown() + $("#query").value + location.hash + document.activeElement.id`, everything + "clear"},
		}},
		{"go back", "", 1280, []step{
			{`search("t"); search("tagging"); $(".kinds [value=medium]").click(); location.hash`, "#q=tagging&kind=medium"},
			{fmt.Sprintf(`navigated(() => location.hash = %q).then(() => shown() + isOnTop($(":target > summary")))`, waived), everything + "true"},
			{`navigated(() => history.back()).then(() => shown() + $("#query").value + $(".kinds :checked").value + document.activeElement.id)`, "cannot-tagtaggingmediumquery"},
			{`navigated(() => history.go(-2)).then(shown)`, everything},
		}},
		{"open shared filters", "#kind=critical&kind=waived&cluster=no-such-cluster", 1280, []step{{`shown()`, "cannot-terminate,can-pass-any-role"}}},
		{"open a link on a phone", "#" + waived, phone, []step{
			{`settled().then(() => [$(":target").open, isOnTop($(":target > summary")), document.activeElement === $(":target > summary")].join())`, "true,true,true"},
			{`$(":target .link").hash`, "#" + waived},
		}},
		{"open a link to one of a group", "#" + grouped, 1280, []step{{`settled().then(() => $(":target b").textContent + isOnTop($(":target")))`, "cannot-tagtrue"}}},
		{"look at a healthy cluster", "", 1280, []step{
			{`window.arrived = navigated(() => $(".pick[href*=healthy]").focus()); ""`, ""},
			{enter, ""},
			{`arrived.then(() => texts(".cluster:not([hidden]) :is(.badge, li)") + shown())`, "Passed: 5,Its KMS key."},
			{`[document.activeElement.className, isOnTop(document.activeElement)].join()`, "cluster,true"},
			{`navigated(() => $(".pick[href*=staging]").click()).then(() => texts(".cluster:not([hidden]) .badge") + shown())`, "Waived: 1,Passed: 4can-pass-any-role"},
		}},
		{"see every gap", "", 1280, []step{
			{`for (const more of document.querySelectorAll("#gaps summary")) more.click();
			  String($("#gaps").innerText.match(/role-\d\d|region-\d\d/g).length)`, "50"},
		}},
		{"read on a phone", "", phone, []step{
			{`dispatchEvent(new Event("beforeprint")); settled().then(() => String(document.documentElement.scrollWidth <= innerWidth))`, "true"},
			// A run of letters and digits that has two boxes was broken across lines.
			{`{ const broken = [], walker = document.createTreeWalker($("main"), NodeFilter.SHOW_TEXT);
			    while (walker.nextNode()) {
			      const node = walker.currentNode, range = new Range();
			      for (const word of node.parentElement.closest("td") ? node.data.matchAll(/\w+/g) : []) {
			        range.setStart(node, word.index); range.setEnd(node, word.index + word[0].length);
			        if (range.getClientRects().length > 1) broken.push(word[0]);
			      }
			    }
			    broken.join() }`, ""},
		}},
		{"copy the fix", "", 1280, []step{
			{`$(".copy").focus(); $(".copy").click();
			  new Promise((done) => new MutationObserver(done).observe($(".copy"), {childList: true}))
			    .then(() => document.activeElement.textContent + $(".copy + pre").textContent)`, "Copied" + fixPolicy(reporttest.CannotTerminate(1).Fix)},
		}},
	}
	for _, job := range jobs {
		b.load(server.URL+job.fragment, job.width)
		b.eval(pageHelpers)
		for _, step := range job.steps {
			if step.script == enter {
				b.pressEnter()
			} else if got := b.eval(step.script); got != step.want {
				t.Errorf("%s: %s\n gave %q, want %q", job.name, step.script, got, step.want)
			}
		}
	}

	b.eval(`$(".resources pre").textContent = ""; addEventListener("beforeprint", () => window.foldedInPrint = texts("details:not([open]) > summary")); ""`)
	b.call("Page.printToPDF", `{"pageRanges": "1"}`)
	if got := b.eval(`[foldedInPrint, $(".finding.waived").open].join()`); got != ",false" {
		t.Errorf("folded in print, and open after it: %q", got)
	}
	requests, errors := b.events["Network.requestWillBeSent"], b.events["Log.entryAdded"]+b.events["Runtime.exceptionThrown"]
	if requests != len(jobs) || errors != 0 {
		t.Errorf("the page made %d requests beside its own, and logged %d errors", requests-len(jobs), errors)
	}
}
