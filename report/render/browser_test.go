package render

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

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

// load opens an address afresh, in a window of the given width.
func (b *browser) load(address string, width int) {
	b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width": %d, "height": 800, "deviceScaleFactor": 1, "mobile": false}`, width))
	for _, url := range []string{"about:blank", address} {
		loads := b.events["Page.loadEventFired"]
		b.call("Page.navigate", fmt.Sprintf(`{"url": %q}`, url))
		for b.events["Page.loadEventFired"] == loads {
			b.read()
		}
	}
}

func (b *browser) pressEnter() {
	for _, event := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type": %q, "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"}`, event))
	}
}
