package xmlwalk

import (
	"encoding/xml"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// walked lists each element as it ends, with its text if it has no children.
func walked(document io.Reader) (elements []string, err error) {
	previous := ""
	err = Walk(document, func(e Element) error {
		path := string(e.Path)
		hasChildren := strings.HasPrefix(previous, path+"/")
		if previous = path; hasChildren {
			elements = append(elements, path)
			return nil
		}
		text, err := e.Text()
		elements = append(elements, path+"="+string(text))
		return err
	})
	return elements, err
}

// parsed is walked by encoding/xml.
func parsed(t *testing.T, document string) (elements []string) {
	t.Helper()
	decoder := xml.NewDecoder(strings.NewReader(document))
	path, text, isLeaf := "", "", false
	for {
		token, err := decoder.Token()
		switch token := token.(type) {
		case nil:
			if !errors.Is(err, io.EOF) {
				t.Fatalf("%s: %v", document, err)
			}
			return elements
		case xml.CharData:
			text += string(token)
		case xml.StartElement:
			path, text, isLeaf = path+"/"+token.Name.Local, "", true
		case xml.EndElement:
			elements = append(elements, path+map[bool]string{true: "=" + text}[isLeaf])
			path, isLeaf = path[:strings.LastIndex(path, "/")], false
		}
	}
}

// randomContent returns well-formed XML that is full of look-alikes for tags.
func randomContent(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var out strings.Builder
	for range random.IntN(4) {
		name := pick("tagSet", "reason", "item", "n:imageId", "imageIdSuffix")
		open := "<" + name + pick("", " ", "\n", ` a="/>"`, ` a='">' b="'"`)
		switch kind := random.IntN(5); {
		case kind == 0:
			out.WriteString(pick("a > b", `"'`, "&lt;/reason&gt;", "\r\n", " é&#x41;", "<![CDATA[<reason>]]>", "<!-- </item> ' -->", "<?pi <a> ?>"))
		case kind == 1 || depth == 0:
			out.WriteString(open + "/>")
		default:
			out.WriteString(open + ">" + randomContent(random, depth-1) + "</" + name + pick("", " ") + ">")
		}
	}
	return out.String()
}

func TestWalkAgreesWithEncodingXML(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		document := `<?xml version="1.0"?>` + "\n" + `<R xmlns="a>b">` + randomContent(random, 4) + "</R>\n"
		got, err := walked(iotest.OneByteReader(strings.NewReader(document)))
		if want := parsed(t, document); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s gave %q and %v, want %q", document, got, err, want)
		}
	}
}

func TestADocumentCutAnywhereIsRefused(t *testing.T) {
	t.Parallel()
	const whole = `<?xml version="1.0"?><R><id>i-1</id><reason><!-- x --></reason><empty/></R>`
	for end := range len(whole) {
		if _, err := walked(strings.NewReader(whole[:end])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%q gave %v", whole[:end], err)
		}
	}
}

func TestMalformedDocumentsAreRefused(t *testing.T) {
	t.Parallel()
	for _, document := range []string{"<a><b></a></b>", "</a>", "<a/></a>", "<a>&nothing;</a>", "<a>\xff</a>", "<a></>", "plain text"} {
		if got, err := walked(strings.NewReader(document)); err == nil {
			t.Errorf("%q gave %q", document, got)
		}
	}
}
