package collect

import (
	"testing"

	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

func TestMemberThatLacksTheHomeRegionIsEntered(t *testing.T) {
	t.Parallel()
	const optional = "eu-south-1"
	for home, want := range map[string][]string{optional: {optional, east}, west: {west}} {
		server := serve(t, organizationAccounts()[0], awstest.Fault{Kind: awstest.Deny, Action: "sts:AssumeRole", Region: home})
		cfg := server.Config()
		cfg.Region = home
		c, err := newCollector(t.Context(), cfg, Options{}, testRetry)
		if err != nil {
			t.Fatal(err)
		}
		_, err = c.reader(t.Context(), memberA)
		same(t, "entered", home == optional, err == nil)
		same(t, "regions tried", want, lists.Map(server.Calls("sts:AssumeRole"), func(c awstest.Call) string { return c.Region }))
	}
}
