package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/karpaudit/karpaudit/audit"
)

// path is a flag that names one input. It refuses an empty value, since a scan
// that skipped the file might pass.
type path string

func (p *path) String() string { return string(*p) }

func (*path) Type() string { return "path" }

func (p *path) Set(name string) error {
	if name == "" {
		return errors.New("it is empty")
	}
	*p = path(name)
	return nil
}

// read returns nil if the flag was not given.
func (p *path) read(limit int64) (file *audit.File, err error) {
	if *p != "" {
		file, err = audit.ReadFile(p.String(), limit)
	}
	return file, err
}

// readFileOr is read for a flag that also takes - for standard input.
func (p *path) readFileOr(stdin *standardInput, flag string, limit int64) (*audit.File, error) {
	if *p == "-" {
		return stdin.read(flag, limit)
	}
	return p.read(limit)
}

// standardInput can be read for one flag or argument only. A second would get
// nothing, and the scan might pass.
type standardInput struct {
	open    func() io.Reader
	readFor string
}

func (s *standardInput) read(flag string, limit int64) (*audit.File, error) {
	if s.readFor != "" {
		return nil, fmt.Errorf("%s and %s cannot both read standard input", s.readFor, flag)
	}
	s.readFor = flag
	text, err := audit.ReadText(s.open(), limit)
	if err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	return &audit.File{Name: "standard input", Text: text}, nil
}

// folder returns nil if the flag was not given.
func (p *path) folder() (folder fs.FS, err error) {
	if *p == "" {
		return folder, nil
	}
	info, err := os.Stat(p.String())
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; give the folder that holds the rules", p)
	}
	return os.DirFS(p.String()), nil
}

// parse returns the zero T if the flag was not given.
func parse[T any](p *path, limit int64, parseText func([]byte) (T, error)) (parsed T, err error) {
	file, err := p.read(limit)
	if file == nil {
		return parsed, err
	}
	if parsed, err = parseText(file.Text); err != nil {
		err = fmt.Errorf("%s: %w", p, err)
	}
	return parsed, err
}
