package collect

import (
	"bufio"
	"bytes"
	"io"
)

// instanceFieldDepth is the depth of Response/reservationSet/item/instancesSet/item/FIELD.
const instanceFieldDepth = 6

// instanceFields are the elements of an instance that this package reads.
var instanceFields = map[string]bool{
	"architecture": true, "capacityReservationId": true, "groupSet": true, "iamInstanceProfile": true, "imageId": true,
	"instanceId": true, "instanceLifecycle": true, "instanceState": true, "instanceType": true,
	"ipAddress": true, "launchTime": true, "metadataOptions": true, "operator": true, "placement": true,
	"platform": true, "privateDnsName": true, "stateReason": true, "subnetId": true, "tagSet": true,
}

// trimInstances copies a DescribeInstances reply without the fields that are
// never read. They are most of its bytes, and decoding XML is most of the work
// of a large scan.
func trimInstances(reply io.Reader) ([]byte, error) {
	var kept bytes.Buffer
	tokens := bufio.NewScanner(reply)
	tokens.Buffer(make([]byte, 16<<10), 16<<20)
	tokens.Split(splitXML)
	depth, dropping := 0, false
	for tokens.Scan() {
		token := tokens.Bytes()
		opens, closes := nesting(token)
		if opens {
			if depth++; depth == instanceFieldDepth {
				dropping = !instanceFields[string(localName(token))]
			}
		}
		if !dropping {
			kept.Write(token)
		}
		if closes {
			if depth--; depth < instanceFieldDepth {
				dropping = false
			}
		}
	}
	if tokens.Err() == nil && depth != 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return kept.Bytes(), tokens.Err()
}

// nesting says whether a token opens an element, closes one, or, as <a/>, both.
func nesting(token []byte) (opens, closes bool) {
	if token[0] != '<' || token[1] == '!' || token[1] == '?' {
		return false, false
	}
	return token[1] != '/', token[1] == '/' || token[len(token)-2] == '/'
}

func localName(tag []byte) []byte {
	name := tag[1:bytes.IndexAny(tag, " \t\r\n/>")]
	return name[bytes.IndexByte(name, ':')+1:]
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
