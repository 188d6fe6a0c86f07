package iam

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/internal/text"
)

// maxDepth is well above the six levels that a policy can have.
const maxDepth = 16

// jsonNode is a JSON value that keeps the order of its members, their duplicates and
// the text of its numbers, all of which decoding into Go's types would lose.
type jsonNode struct {
	kind jsontext.Kind
	// name is the node's key, if it is a member of an object.
	name     string
	text     string
	children []jsonNode
}

// Size returns the length of a policy as IAM's quotas count it: in characters,
// leaving out white space.
func Size(document []byte) int {
	size := 0
	for _, r := range string(document) {
		if !unicode.IsSpace(r) {
			size++
		}
	}
	return size
}

func readDocument(document []byte) (jsonNode, error) {
	if len(bytes.TrimSpace(document)) == 0 {
		return jsonNode{}, errors.New("the document is empty")
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true))
	root, err := readNode(decoder)
	offset := int(decoder.InputOffset())
	if rest := bytes.TrimSpace(document[offset:]); err == nil && len(rest) > 0 {
		offset += bytes.Index(document[offset:], rest)
		err = errors.New("more text follows the end of the policy")
	}
	if err == nil {
		return root, nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if !bytes.HasPrefix(bytes.TrimSpace(document), []byte("{")) {
			return jsonNode{}, errors.New("this is not a policy document, which is a JSON object")
		}
		offset, err = int(syntax.ByteOffset), syntax.Err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		offset, err = len(document), errors.New("the document ends too early")
	}
	before := document[:min(offset, len(document))]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return jsonNode{}, fmt.Errorf("line %d, column %d: %w", line, column, err)
}

func readNode(decoder *jsontext.Decoder) (jsonNode, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return jsonNode{}, err
	}
	n := jsonNode{kind: token.Kind()}
	if n.kind != '{' && n.kind != '[' {
		n.text = token.String()
		return n, nil
	}
	if decoder.StackDepth() > maxDepth {
		return n, fmt.Errorf("nested more than %d levels deep", maxDepth)
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var key jsonNode
		if n.kind == '{' {
			key, err = readNode(decoder)
			if err != nil {
				return n, err
			}
		}
		child, err := readNode(decoder)
		if err != nil {
			return n, err
		}
		child.name = key.text
		n.children = append(n.children, child)
	}
	_, err = decoder.ReadToken()
	return n, err
}

// members returns an object's members by name. what says what the object is.
func (n jsonNode) members(what string) (map[string]jsonNode, error) {
	if n.kind != '{' {
		return nil, fmt.Errorf("%s must be a JSON object", what)
	}
	members := make(map[string]jsonNode, len(n.children))
	for _, child := range n.children {
		if _, seen := members[child.name]; seen {
			return nil, fmt.Errorf("%s has %q twice", what, child.name)
		}
		members[child.name] = child
	}
	return members, nil
}

// list returns an array's items; IAM takes a lone value as a list of one.
func (n jsonNode) list() []jsonNode {
	if n.kind == '[' {
		return n.children
	}
	return []jsonNode{n}
}

// texts returns a list of strings, and of unquoted values where they are allowed.
func (n jsonNode) texts(allowUnquoted bool) ([]string, error) {
	texts := make([]string, 0, len(n.list()))
	for _, item := range n.list() {
		unquoted := item.kind == '0' || item.kind == 't' || item.kind == 'f'
		if item.kind != '"' && (!unquoted || !allowUnquoted) {
			return nil, fmt.Errorf("%q must be a string or a list of strings", n.name)
		}
		texts = append(texts, item.text)
	}
	return texts, nil
}

// unknownName is the error for a name that is none of the valid ones.
func unknownName(what, name string, valid []string) error {
	name = fmt.Sprintf("%.80s", name)
	return errors.New(text.JoinNonEmpty("; ", fmt.Sprintf("unknown %s %q", what, name), text.DidYouMean(name, valid)))
}
