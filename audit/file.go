package audit

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The largest input files that are read, in bytes.
const (
	MaxSnapshotSize = 1 << 30
	MaxReportSize   = 1 << 30
	MaxPlanSize     = 256 << 20
	MaxPolicySize   = 1 << 20
	MaxRuleSize     = 1 << 20
	MaxWaiversSize  = 4 << 20
)

// File is an input file's text, under the name that messages call it.
type File struct {
	Name string
	Text []byte
}

// ReadFile reads a text file of at most limit bytes.
func ReadFile(name string, limit int64) (*File, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	text, err := readText(file, info.Size(), limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &File{Name: name, Text: text}, nil
}

// ReadText reads at most limit bytes, and returns them as UTF-8 without a
// byte-order mark.
func ReadText(r io.Reader, limit int64) ([]byte, error) { return readText(r, 0, limit) }

// readText takes the size, where it is known, to refuse early and allocate once.
func readText(r io.Reader, size, limit int64) ([]byte, error) {
	return readAtMost(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), size, limit)
}

// readAtMost reads a pipe in chunks, and joins them only if all of it fits. A
// buffer that grows, or io.ReadAll, would hold several times the limit first.
func readAtMost(r io.Reader, size, limit int64) ([]byte, error) {
	tooLarge := fmt.Errorf("the file is larger than the limit of %d MB", limit>>20)
	if size > limit {
		return nil, tooLarge
	}
	const chunkSize = 256<<10 - bytes.MinRead
	var chunks [][]byte
	limited := &io.LimitedReader{R: r, N: limit + 1}
	for room := size + bytes.MinRead; ; room = chunkSize {
		// With MinRead to spare, the buffer never grows.
		chunk := bytes.NewBuffer(make([]byte, 0, room+bytes.MinRead))
		n, err := chunk.ReadFrom(io.LimitReader(limited, room))
		chunks = append(chunks, chunk.Bytes())
		ended := n < room
		switch {
		case err != nil:
			return nil, err
		case limited.N == 0:
			return nil, tooLarge
		case ended && len(chunks) == 1:
			return chunks[0], nil
		case ended:
			return bytes.Join(chunks, nil), nil
		}
	}
}
