package text

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// WriteJSON writes what MarshalJSON returns, and a newline.
func WriteJSON(w io.Writer, v any) error {
	data, err := MarshalJSON(v)
	if err != nil {
		return err
	}
	_, err = w.Write(append(data, '\n'))
	return err
}

// MarshalJSON returns indented JSON that is safe to print.
func MarshalJSON(v any) ([]byte, error) {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	return EscapeJSON(data), nil
}

// EscapeJSON escapes the hidden characters that JSON itself lets through, such as
// C1 controls and bidirectional overrides. The values stay the same.
func EscapeJSON(data []byte) []byte {
	var out []byte
	for {
		i := bytes.IndexFunc(data, func(r rune) bool { return r > '~' && IsHidden(r) })
		if i < 0 && out == nil {
			return data
		} else if i < 0 {
			return append(out, data...)
		}
		r, size := utf8.DecodeRune(data[i:])
		out = append(out, data[:i]...)
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
		data = data[i+size:]
	}
}
