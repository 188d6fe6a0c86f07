package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/karpaudit/karpaudit/rego"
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
	raw, err := readAtMost(r, size, limit)
	if err != nil {
		return nil, err
	}
	isUTF16 := bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff"))
	if isUTF16 {
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(raw)
	}
	return bytes.TrimPrefix(raw, []byte("\ufeff")), nil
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

// RuleFiles names the Rego files in a folder and below it.
func RuleFiles(folder fs.FS) ([]string, error) {
	if folder == nil {
		return nil, nil
	}
	var names []string
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type() == fs.ModeSymlink && path.Ext(name) != ".rego":
			if target, err := fs.Stat(folder, name); err == nil && target.IsDir() {
				return fmt.Errorf("%s is a link to a folder, whose rules would be left out; copy them in", name)
			}
		case !entry.IsDir() && path.Ext(name) == ".rego":
			names = append(names, name)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		return nil, errors.New("the rules folder holds no .rego file")
	}
	return names, err
}

func readRules(folder fs.FS) ([]rego.Source, error) {
	names, err := RuleFiles(folder)
	if err != nil {
		return nil, err
	}
	var sources []rego.Source
	for _, name := range names {
		file, err := folder.Open(name)
		if err != nil {
			return nil, err
		}
		text, err := ReadText(file, MaxRuleSize)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		sources = append(sources, rego.Source{Name: name, Text: text})
	}
	return sources, nil
}
