// Package xmlwalk reads the text of an XML document's elements as it streams in.
// It is for EC2's listing of instances, which encoding/xml takes five times as
// long to decode, and which is most of the work of a large scan.
package xmlwalk

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"unicode/utf8"
)

// An Element has just ended. It is valid only during the call that is given it.
type Element struct {
	// Path holds the local names from the root down, as in /Response/item/key.
	Path    []byte
	content []byte
}

// Text returns the text of an element that has no children.
func (e Element) Text() ([]byte, error) {
	if !bytes.ContainsAny(e.content, "&<\r") && utf8.Valid(e.content) {
		return e.content, nil
	}
	var text []byte
	err := xml.Unmarshal(slices.Concat([]byte("<text>"), e.content, []byte("</text>")), &text)
	return text, err
}

var errMismatch = errors.New("an XML element is closed by the wrong tag")

// Walk calls visit at the end of each element, so at children before their parent.
// A document that is cut short gives io.ErrUnexpectedEOF.
func Walk(document io.Reader, visit func(Element) error) error {
	tokens := bufio.NewScanner(document)
	tokens.Buffer(make([]byte, 32<<10), 16<<20)
	tokens.Split(splitXML)
	var open Element
	ended := false
	for tokens.Scan() {
		token := tokens.Bytes()
		opens, closes := nesting(token)
		switch {
		case opens:
			open.Path, open.content = append(append(open.Path, '/'), localName(token)...), open.content[:0]
		case !closes:
			open.content = append(open.content, token...)
		}
		if !closes {
			continue
		}
		parent := bytes.LastIndexByte(open.Path, '/')
		if parent < 0 || !bytes.Equal(open.Path[parent+1:], localName(token)) {
			return errMismatch
		}
		if err := visit(open); err != nil {
			return err
		}
		open.Path, open.content, ended = open.Path[:parent], open.content[:0], parent == 0
	}
	if tokens.Err() == nil && (!ended || len(open.Path) > 0) {
		return io.ErrUnexpectedEOF
	}
	return tokens.Err()
}

// nesting says whether a token opens an element, closes one, or, as <a/>, both.
func nesting(token []byte) (opens, closes bool) {
	if token[0] != '<' || token[1] == '!' || token[1] == '?' {
		return false, false
	}
	return token[1] != '/', token[1] == '/' || token[len(token)-2] == '/'
}

// localName returns a start or end tag's name without its namespace.
func localName(tag []byte) []byte {
	name := bytes.TrimPrefix(tag[1:], []byte("/"))
	start := 0
	for i, c := range name {
		switch c {
		case ':':
			start = i + 1
		case '>', '/', ' ', '\t', '\r', '\n':
			return name[start:i]
		}
	}
	return nil
}

// opaqueMarkup may hold anything that looks like a tag.
var opaqueMarkup = [][2][]byte{
	{[]byte("<!--"), []byte("-->")},
	{[]byte("<![CDATA["), []byte("]]>")},
	{[]byte("<?"), []byte("?>")},
}

// splitXML yields a run of text or one whole piece of markup.
func splitXML(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 {
		return 0, nil, nil
	}
	if n := tokenLength(data); n > 0 {
		return n, data[:n], nil
	}
	if atEOF {
		return 0, nil, io.ErrUnexpectedEOF
	}
	return 0, nil, nil
}

// tokenLength is 0 if the token goes on past the end of data.
func tokenLength(data []byte) int {
	if data[0] != '<' {
		if n := bytes.IndexByte(data, '<'); n > 0 {
			return n
		}
		return len(data)
	}
	if len(data) > 1 && (data[1] == '!' || data[1] == '?') {
		for _, markup := range opaqueMarkup {
			if rest, ok := bytes.CutPrefix(data, markup[0]); ok {
				if _, after, ok := bytes.Cut(rest, markup[1]); ok {
					return len(data) - len(after)
				}
				return 0
			}
		}
	}
	var quote byte
	for i, c := range data {
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '>':
			return i + 1
		case c == '"' || c == '\'':
			quote = c
		}
	}
	return 0
}
