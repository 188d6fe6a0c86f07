package audit

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReadText(t *testing.T) {
	for name, saved := range map[string]string{
		"plain": "{é}", "UTF-8 mark": "\xef\xbb\xbf{é}", "UTF-16LE": "\xff\xfe{\x00\xe9\x00}\x00", "UTF-16BE": "\xfe\xff\x00{\x00\xe9\x00}",
	} {
		if text, err := ReadText(strings.NewReader(saved), 8); err != nil || string(text) != "{é}" {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
	}
	if _, err := ReadText(strings.NewReader("123456789"), 8); err == nil {
		t.Error("a file past the limit was read")
	}
}

func TestAPipeIsReadWholeUpToItsLimit(t *testing.T) {
	want := strings.Repeat("0123456789", 100_000)
	got, err := ReadText(iotest.HalfReader(strings.NewReader(want)), int64(len(want)))
	if err != nil || string(got) != want {
		t.Errorf("got %d of %d bytes, %v", len(got), len(want), err)
	}
	broken := io.MultiReader(strings.NewReader(want), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := ReadText(broken, 2<<20); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a broken pipe gave %v", err)
	}
}

func TestAPipePastItsLimitIsRefusedWithinThatMuchMemory(t *testing.T) {
	const limit = 64 << 20
	pipe := bytes.NewReader(make([]byte, 2*limit))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := ReadText(pipe, limit)
	runtime.ReadMemStats(&after)
	if err == nil || !strings.Contains(err.Error(), "limit of 64 MB") {
		t.Errorf("got %v", err)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > limit*5/4 {
		t.Errorf("refusing it took %d MB", used>>20)
	}
}
