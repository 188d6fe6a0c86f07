package collect

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/xmlwalk"
)

// describedInstance is an instance with what a snapshot does not keep of it.
type describedInstance struct {
	snapshot.Instance
	launcher    launcher
	stateReason string
}

// instancePage is one reply to DescribeInstances.
type instancePage struct {
	instances []describedInstance
	nextToken string
}

const (
	replyPath    = "/DescribeInstancesResponse"
	instancePath = replyPath + "/reservationSet/item/instancesSet/item"
)

// decodeInstancePage takes the place of the SDK's decoder, which builds every field
// of every instance.
func decodeInstancePage(reply io.Reader) (instancePage, error) {
	var page instancePage
	decoder := instanceDecoder{texts: map[string]string{}}
	err := xmlwalk.Walk(reply, func(element xmlwalk.Element) error {
		switch field, inInstance := bytes.CutPrefix(element.Path, []byte(instancePath)); {
		case inInstance && len(field) == 0:
			page.instances = append(page.instances, decoder.finish())
		case inInstance:
			decoder.read(field, element)
		case string(element.Path) == replyPath+"/nextToken":
			page.nextToken = decoder.text(element)
		case !bytes.HasPrefix(element.Path, []byte(replyPath)):
			return errors.New("the reply is not a listing of instances")
		}
		return decoder.err
	})
	return page, err
}

// instanceDecoder builds one instance at a time from its elements.
type instanceDecoder struct {
	instance         describedInstance
	tagKey, tagValue string
	tags             [][2]string
	// texts keeps one copy of the strings that instances have in common.
	texts map[string]string
	err   error
}

func (d *instanceDecoder) read(field []byte, element xmlwalk.Element) {
	switch in := &d.instance; string(field) {
	case "/architecture":
		in.Architecture = d.text(element)
	case "/capacityReservationId":
		in.CapacityReservation = d.text(element)
	case "/groupSet/item/groupId":
		in.SecurityGroups = append(in.SecurityGroups, d.text(element))
	case "/iamInstanceProfile/arn":
		in.Profile = d.text(element)
	case "/imageId":
		in.Image = d.text(element)
	case "/instanceId":
		in.ID = d.text(element)
	case "/instanceLifecycle":
		in.Spot = d.text(element) == "spot"
	case "/instanceState/name":
		in.State = d.text(element)
	case "/instanceType":
		in.Type = d.text(element)
	case "/ipAddress":
		in.PublicIP = d.text(element) != ""
	case "/launchTime":
		in.LaunchedAt = parseElement(d, element, func(text string) (time.Time, error) { return time.Parse(time.RFC3339, text) }).UTC()
	case "/metadataOptions/httpEndpoint":
		in.Metadata.Endpoint = d.text(element)
	case "/metadataOptions/httpPutResponseHopLimit":
		in.Metadata.HopLimit = parseElement(d, element, strconv.Atoi)
	case "/metadataOptions/httpTokens":
		in.Metadata.Tokens = d.text(element)
	case "/metadataOptions/instanceMetadataTags":
		in.Metadata.Tags = d.text(element)
	case "/operator/managed":
		if parseElement(d, element, strconv.ParseBool) {
			in.launcher = autoMode
		}
	case "/placement/availabilityZone":
		in.Zone = d.text(element)
	case "/placement/groupName":
		in.PlacementGroup = d.text(element)
	case "/placement/tenancy":
		in.Tenancy = d.text(element)
	case "/platform":
		in.Windows = strings.EqualFold(d.text(element), "windows")
	case "/privateDnsName":
		in.PrivateDNSName = d.text(element)
	case "/stateReason/code":
		in.stateReason = d.text(element)
	case "/subnetId":
		in.Subnet = d.text(element)
	case "/tagSet/item/key":
		d.tagKey = d.text(element)
	case "/tagSet/item/value":
		d.tagValue = d.text(element)
	case "/tagSet/item":
		d.tags = append(d.tags, [2]string{d.tagKey, d.tagValue})
		d.tagKey, d.tagValue = "", ""
	}
}

// finish returns the instance that was being read, and begins the next.
func (d *instanceDecoder) finish() describedInstance {
	instance := d.instance
	instance.Tags = make(snapshot.Tags, len(d.tags))
	for _, tag := range d.tags {
		instance.Tags[tag[0]] = tag[1]
	}
	d.instance, d.tags = describedInstance{}, d.tags[:0]
	return instance
}

func (d *instanceDecoder) text(element xmlwalk.Element) string {
	raw, err := element.Text()
	d.err = errors.Join(d.err, err)
	text, known := d.texts[string(raw)]
	if !known {
		text = string(raw)
		d.texts[text] = text
	}
	return text
}

// parseElement returns the zero value for an empty element.
func parseElement[T any](d *instanceDecoder, element xmlwalk.Element, convert func(string) (T, error)) (value T) {
	if text := d.text(element); text != "" {
		var err error
		value, err = convert(text)
		d.err = errors.Join(d.err, err)
	}
	return value
}
