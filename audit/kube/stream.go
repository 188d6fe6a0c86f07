package kube

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// asYAMLStream rewrites what the YAML parser would refuse or misread in files that were
// joined into one: a byte order mark at the start of each, and JSON objects in a row.
func asYAMLStream(data []byte) []byte {
	data = bytes.ReplaceAll(data, []byte("\n\ufeff"), []byte("\n"))
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return data
	}
	var stream []byte
	decoder := jsontext.NewDecoder(bytes.NewReader(data), jsontext.AllowDuplicateNames(true))
	for {
		start := decoder.InputOffset()
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return stream
		} else if err != nil {
			return data
		}
		// The line breaks between objects are kept, so that a fault is reported at its line.
		breaks := bytes.Count(data[start:int(decoder.InputOffset())-len(value)], []byte("\n"))
		if start > 0 {
			breaks = max(breaks, 1)
		}
		stream = append(stream, bytes.Repeat([]byte("\n"), breaks)...)
		stream = append(append(stream, "--- "...), value...)
	}
}
