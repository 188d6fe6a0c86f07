package render

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

const markupTag = `</pre><b id="tag">bold</b> & "quoted"`

func TestTagsStayTextInHTML(t *testing.T) {
	if out := rendered(t, reporttest.WithTextEverywhere(markupTag), HTML, Options{}); strings.Contains(out, `<b id=`) || !strings.Contains(out, "&lt;b id=") {
		t.Error("a tag became markup, or is missing")
	}
}

func TestThePageListsTheWorstClusterFirst(t *testing.T) {
	r := reporttest.Scan(reporttest.CannotTerminate(1))
	reporttest.AddCluster(r, "a-healthy-one", 1, "irsa", report.Version{Judged: "1.7", Source: "tags"})
	r.Finish()
	if out := rendered(t, r, HTML, Options{}); strings.Index(out, ">prod</button>") > strings.Index(out, ">a-healthy-one</button>") {
		t.Error("the healthy cluster comes first")
	}
}

func TestPageInABrowser(t *testing.T) {
	r := reporttest.Mixed(t)
	r.Findings[len(r.Findings)-1].Message = markupTag
	for i, f := range r.Findings {
		if f.ID == reporttest.CannotTerminate(1).ID {
			r.Findings[i] = reporttest.CannotTerminate(10_000)
		}
	}
	r.Finish()
	html := rendered(t, r, HTML, Options{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, html) }))
	defer server.Close()

	b := openBrowser(t)
	b.call("Page.enable", "{}")
	b.call("Network.enable", "{}")
	b.call("Log.enable", "{}")
	b.call("Emulation.setFocusEmulationEnabled", `{"enabled": true}`)
	b.call("Page.navigate", fmt.Sprintf(`{"url": %q}`, server.URL))
	for b.events["Page.loadEventFired"] == 0 {
		b.read()
	}
	b.eval(`
		window.$ = (selector) => document.querySelector(selector);
		window.shown = () => [...document.querySelectorAll(".finding:not([hidden]) > summary b")].map((b) => b.textContent).join();
		window.search = (text) => { $("#query").value = text; $("#query").dispatchEvent(new Event("input", {bubbles: true})); return shown(); };
		""`)
	for _, step := range []struct{ script, want string }{
		{`shown()`, "cannot-terminate,cannot-tag,3 rules,can-pass-any-role"},
		{`getComputedStyle($("#filters")).position`, "sticky"},
		{`String($("#tag"))`, "null"},
		{`search("bold")`, "3 rules"},
		{fmt.Sprintf(`search(%q)`, reporttest.Instances(10_000)[9_999]), "cannot-terminate"},
		{`search("no-such-text") + $("#nothing").hidden`, "false"},
		{`search(""); $(".kinds [value=medium]").click(); shown()`, "cannot-tag"},
		{`$(".kinds [value=medium]").click(); $(".pick[value^=staging]").click(); shown()`, "can-pass-any-role"},
		{`$(".pick[value^=staging]").click(); $(".copy").click();
		  new Promise((done) => new MutationObserver(done).observe($(".copy"), {childList: true}))
		    .then(() => $(".copy").textContent + $(".copy + pre").textContent)`, "Copied" + fixPolicy(reporttest.CannotTerminate(1).Fix)},
	} {
		if got := b.eval(step.script); got != step.want {
			t.Errorf("%s\n gave %q, want %q", step.script, got, step.want)
		}
	}
	if requests, complaints := b.events["Network.requestWillBeSent"], b.events["Log.entryAdded"]; requests != 1 || complaints != 0 {
		t.Errorf("the page made %d requests beside its own, and %d were logged as errors", requests-1, complaints)
	}
}

// browser is a tab of headless Chromium, driven over the DevTools pipe.
type browser struct {
	t       *testing.T
	in      io.Writer
	out     *bufio.Reader
	session string
	events  map[string]int
}

type devToolsMessage struct {
	ID     int            `json:"id"`
	Method string         `json:"method"`
	Error  jsontext.Value `json:"error"`
	Result struct {
		TargetID  string         `json:"targetId"`
		SessionID string         `json:"sessionId"`
		Exception jsontext.Value `json:"exceptionDetails"`
		Result    struct {
			Value string `json:"value"`
		} `json:"result"`
	} `json:"result"`
}

func openBrowser(t *testing.T) *browser {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil {
		t.Skip("chromium is not on PATH")
	}
	commands, in, err := os.Pipe()
	reporttest.Must(t, err)
	out, replies, err := os.Pipe()
	reporttest.Must(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	cmd := exec.CommandContext(ctx, "chromium", "--headless", "--remote-debugging-pipe", "--disable-gpu",
		"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	cmd.Args = append(cmd.Args, "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	// Wait returns only when every process that shares this pipe has ended, and
	// so has stopped writing to the temporary directory.
	cmd.Stderr = io.Discard
	cmd.ExtraFiles = []*os.File{commands, replies}
	reporttest.Must(t, cmd.Start())
	reporttest.Must(t, commands.Close())
	reporttest.Must(t, replies.Close())
	t.Cleanup(func() {
		_ = in.Close() // Chromium exits when its pipe closes.
		_ = cmd.Wait()
		_ = out.Close()
		cancel()
	})

	b := &browser{t: t, in: in, out: bufio.NewReader(out), events: map[string]int{}}
	target := b.call("Target.createTarget", `{"url": "about:blank"}`).Result.TargetID
	b.session = b.call("Target.attachToTarget", fmt.Sprintf(`{"targetId": %q, "flatten": true}`, target)).Result.SessionID
	return b
}

func (b *browser) call(method, params string) devToolsMessage {
	_, err := fmt.Fprintf(b.in, `{"id": 1, "sessionId": %q, "method": %q, "params": %s}`+"\x00", b.session, method, params)
	reporttest.Must(b.t, err)
	for {
		if m := b.read(); m.Error != nil || m.Result.Exception != nil {
			b.t.Fatalf("%s: %s%s", method, m.Error, m.Result.Exception)
		} else if m.ID == 1 {
			return m
		}
	}
}

func (b *browser) read() (m devToolsMessage) {
	data, err := b.out.ReadBytes(0)
	reporttest.Must(b.t, err)
	reporttest.Must(b.t, json.Unmarshal(data[:len(data)-1], &m))
	b.events[m.Method]++
	return m
}

func (b *browser) eval(script string) string {
	return b.call("Runtime.evaluate", fmt.Sprintf(`{"expression": %q, "awaitPromise": true, "userGesture": true}`, script)).Result.Result.Value
}
