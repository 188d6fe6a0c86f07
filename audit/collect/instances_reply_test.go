package collect

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/snapshot"
)

func TestEveryFieldOfAnInstanceIsDecoded(t *testing.T) {
	t.Parallel()
	reply, err := os.ReadFile("testdata/describe-instances.xml")
	if err != nil {
		t.Fatal(err)
	}
	want := snapshot.Instance{
		ID: "i-01", State: "running", LaunchedAt: time.Date(2026, 5, 1, 2, 3, 4, 0, time.UTC), PrivateDNSName: "ip-10-0-0-1.ec2.internal",
		Type: "m7g.large", Architecture: "arm64", Zone: "us-east-1a", Tenancy: "default", Image: "ami-01", Subnet: "subnet-01",
		SecurityGroups: []string{"sg-01", "sg-02"}, Profile: "arn:aws:iam::123456789012:instance-profile/prod_1",
		Windows: true, PublicIP: true, Spot: true, CapacityReservation: "cr-01", PlacementGroup: "spread",
		Metadata: snapshot.Metadata{Endpoint: "enabled", Tokens: "required", Tags: "disabled", HopLimit: 2}, Tags: snapshot.Tags{"karpenter.sh/nodepool": "a<b"},
	}
	for field, value := range reflect.ValueOf(want).Fields() {
		if value.IsZero() {
			t.Errorf("the reply has no value for Instance.%s", field.Name)
		}
	}
	page, err := decodeInstancePage(bytes.NewReader(reply))
	if err != nil {
		t.Fatal(err)
	}
	if len(page.instances) != 2 || page.instances[0].launcher != ownController || page.instances[1].launcher != autoMode {
		t.Fatalf("got %+v", page.instances)
	}
	same(t, "instance", want, page.instances[0].Instance)
}

func TestAnInstanceTakesNothingFromTheOneBefore(t *testing.T) {
	t.Parallel()
	page, err := decodeInstancePage(strings.NewReader(`<DescribeInstancesResponse><reservationSet><item><instancesSet>
		<item><instanceId>i-1</instanceId><operator><managed>true</managed></operator>
			<tagSet><item><value> b </value><key>a</key></item><item><key>c</key></item></tagSet></item>
		<item><instanceId>i-2</instanceId></item>
		</instancesSet></item></reservationSet><nextToken>t</nextToken></DescribeInstancesResponse>`))
	want := instancePage{nextToken: "t", instances: []describedInstance{
		{Instance: snapshot.Instance{ID: "i-1", Tags: snapshot.Tags{"a": " b ", "c": ""}}, launcher: autoMode},
		{Instance: snapshot.Instance{ID: "i-2", Tags: snapshot.Tags{}}},
	}}
	if err != nil || !reflect.DeepEqual(page, want) {
		t.Errorf("got %+v and %v", page, err)
	}
}

func TestOnlyAListingIsTakenForOne(t *testing.T) {
	t.Parallel()
	for _, reply := range []string{
		"", "<html><body>Sign in to the proxy</body></html>", `{"Reservations": []}`,
		"<DescribeInstancesResponse><reservationSet><item><instancesSet><item><launchTime>May</launchTime></item></instancesSet></item></reservationSet></DescribeInstancesResponse>",
	} {
		if page, err := decodeInstancePage(strings.NewReader(reply)); err == nil {
			t.Errorf("%q gave %+v", reply, page)
		}
	}
}
