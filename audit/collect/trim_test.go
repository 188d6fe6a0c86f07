package collect

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/karpaudit/karpaudit/audit/snapshot"
)

func reply(fields string) string {
	return `<?xml version="1.0"?>` + "\n" + `<R xmlns="a>b"><reservationSet><item><instancesSet><item>` + fields + `</item></instancesSet></item></reservationSet><nextToken>t</nextToken></R>`
}

var trimCases = map[string]string{
	`<instanceId>i-1</instanceId><reason>x</reason><dnsName/><tagSet/>`:                  `<instanceId>i-1</instanceId><tagSet/>`,
	`<networkInterfaceSet><item><tagSet><a/></tagSet></item></networkInterfaceSet>`:      ``,
	`<tagSet><item><key>reason</key><value>a&lt;b> "it's"</value></item></tagSet>`:       `<tagSet><item><key>reason</key><value>a&lt;b> "it's"</value></item></tagSet>`,
	`<reason><![CDATA[</reason>]]><!-- </reason> --><?x </reason>?></reason><imageId/>`:  `<imageId/>`,
	`<reason a="/>" b='"'>x</reason><e:subnetId xmlns:e="n" ><![CDATA[<]]></e:subnetId>`: `<e:subnetId xmlns:e="n" ><![CDATA[<]]></e:subnetId>`,
	"\n  <reason />\n  <imageId\n>a</imageId\n>":                                         "\n  \n  <imageId\n>a</imageId\n>",
}

func TestTrimKeepsOnlyTheFieldsThatAreRead(t *testing.T) {
	t.Parallel()
	for fields, want := range trimCases {
		got, err := trimInstances(iotest.OneByteReader(strings.NewReader(reply(fields))))
		if err != nil {
			t.Fatal(err)
		}
		same(t, "reply", reply(want), string(got))
	}
}

func TestTrimRefusesAReplyCutAnywhere(t *testing.T) {
	t.Parallel()
	whole := reply(`<instanceId>i-1</instanceId><reason><!-- x --></reason>`)
	for end := strings.Index(whole, "<R") + 1; end < len(whole); end++ {
		if _, err := trimInstances(strings.NewReader(whole[:end])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%q gave %v", whole[:end], err)
		}
	}
}

// meaning is what encoding/xml makes of a document, less the fields that are not read.
func meaning(document []byte) (string, bool) {
	var out strings.Builder
	decoder, depth := xml.NewDecoder(bytes.NewReader(document)), 0
	for {
		token, err := decoder.Token()
		switch token := token.(type) {
		case nil:
			return out.String(), errors.Is(err, io.EOF)
		case xml.CharData:
			out.Write(token)
		case xml.EndElement:
			depth--
			out.WriteString("</>")
		case xml.StartElement:
			if depth+1 != instanceFieldDepth || instanceFields[token.Name.Local] {
				depth++
				out.WriteString("<" + token.Name.Local + ">")
			} else if decoder.Skip() != nil {
				return "", false
			}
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
			out.WriteString(pick("a > b", `"'`, "&lt;/reason&gt;", "\n", "<![CDATA[<reason>]]>", "<!-- </item> ' -->", "<?pi <a> ?>"))
		case kind == 1 || depth == 0:
			out.WriteString(open + "/>")
		default:
			out.WriteString(open + ">" + randomContent(random, depth-1) + "</" + name + pick("", " ") + ">")
		}
	}
	return out.String()
}

func TestTrimAgreesWithAnXMLParser(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		document := []byte(reply(randomContent(random, 4)))
		want, wellFormed := meaning(document)
		trimmed, err := trimInstances(bytes.NewReader(document))
		if got, _ := meaning(trimmed); !wellFormed || err != nil || got != want {
			t.Fatalf("%s gave %q and %v, want %q", document, got, err, want)
		}
	}
}

// A field that instanceOf reads and trimInstances drops would be lost without an error.
func TestTrimmedReplyGivesTheSameInstances(t *testing.T) {
	t.Parallel()
	whole, err := os.ReadFile("testdata/describe-instances.xml")
	if err != nil {
		t.Fatal(err)
	}
	trimmed, err := trimInstances(bytes.NewReader(whole))
	if err != nil || len(trimmed) > len(whole)/2 {
		t.Fatalf("%d of %d bytes are left: %v", len(trimmed), len(whole), err)
	}
	want := []snapshot.Instance{{
		ID: "i-01", State: "running", LaunchedAt: time.Date(2026, 5, 1, 2, 3, 4, 0, time.UTC), PrivateDNSName: "ip-10-0-0-1.ec2.internal",
		Type: "m7g.large", Architecture: "arm64", Zone: "us-east-1a", Tenancy: "default", Image: "ami-01", Subnet: "subnet-01",
		SecurityGroups: []string{"sg-01", "sg-02"}, Profile: "arn:aws:iam::123456789012:instance-profile/prod_1",
		Windows: true, PublicIP: true, Spot: true, CapacityReservation: "cr-01", PlacementGroup: "spread",
		Metadata: snapshot.Metadata{Endpoint: "enabled", Tokens: "required", HopLimit: 2}, Tags: snapshot.Tags{"karpenter.sh/nodepool": "a<b"},
	}}
	for field, value := range reflect.ValueOf(want[0]).Fields() {
		if value.IsZero() {
			t.Errorf("the reply has no value for Instance.%s", field.Name)
		}
	}
	for name, body := range map[string][]byte{"whole": whole, "trimmed": trimmed} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
		t.Cleanup(server.Close)
		reader := regionReader{ec2: ec2.NewFromConfig(aws.Config{Region: east, BaseEndpoint: &server.URL})}
		got, _, err := reader.listInstances(t.Context(), ownController, largestPage)
		if err != nil {
			t.Fatal(err)
		}
		same(t, name, want, got)
	}
}
