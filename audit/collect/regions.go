package collect

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// homeRegionGrace is how long the home region has to list the regions before
// the others are asked too.
const homeRegionGrace = 1500 * time.Millisecond

var regionName = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)

// alwaysEnabled are the regions that no account can turn off.
var alwaysEnabled = map[string][]string{
	"aws": {
		"ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-south-1", "ap-southeast-1", "ap-southeast-2",
		"ca-central-1", "eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3", "sa-east-1",
		"us-east-1", "us-east-2", "us-west-1", "us-west-2",
	},
	"aws-cn":     {"cn-north-1", "cn-northwest-1"},
	"aws-us-gov": {"us-gov-east-1", "us-gov-west-1"},
}

func notARegion(name string) error {
	return fmt.Errorf("--region %q is not a region of this account's partition: list them with `aws ec2 describe-regions`", name)
}

func partitionOf(region string) string {
	switch {
	case strings.HasPrefix(region, "cn-"):
		return "aws-cn"
	case strings.HasPrefix(region, "us-gov-"):
		return "aws-us-gov"
	}
	return "aws"
}

// homeRegion is where the calls that belong to no region go. It follows
// --region into another partition, where alone those credentials can work.
func homeRegion(configured string, wanted []string) string {
	home := cmp.Or(configured, awsclient.DefaultRegion)
	if len(wanted) > 0 && partitionOf(wanted[0]) != partitionOf(home) {
		return wanted[0]
	}
	return home
}

// regionsToScan fails only if --region names something that is no region.
func (a *accountReader) regionsToScan(ctx context.Context, s *snapshot.Snapshot) ([]string, error) {
	wanted := a.collector.opts.Regions
	certain := alwaysEnabled[a.collector.caller.Partition]
	if len(wanted) > 0 && len(lists.Filter(wanted, func(r string) bool { return slices.Contains(certain, r) })) == len(wanted) {
		return wanted, nil
	}
	listed, err := a.describeRegions(ctx)
	switch {
	case err != nil && len(wanted) > 0:
		return wanted, nil
	case err != nil:
		a.collector.addGaps(s, a.id, a.cfg.Region, err, gap.Clusters)
		return lists.Names(append([]string{a.cfg.Region}, certain...)), nil
	}
	enabled := map[string]bool{}
	for _, region := range listed {
		enabled[aws.ToString(region.RegionName)] = aws.ToString(region.OptInStatus) != "not-opted-in"
	}
	for _, name := range wanted {
		if on, known := enabled[name]; !known {
			return nil, notARegion(name)
		} else if !on {
			a.collector.addNote(s, snapshot.Note{Account: a.id, Region: name, Message: "the region is not enabled in this account"})
		}
	}
	return lists.Filter(lists.Keys(enabled), func(name string) bool {
		return enabled[name] && (len(wanted) == 0 || slices.Contains(wanted, name))
	}), nil
}

// regionListing is one region's answer to DescribeRegions.
type regionListing struct {
	from string
	out  *ec2.DescribeRegionsOutput
	err  error
}

func listRegions(ctx context.Context, cfg aws.Config) regionListing {
	out, err := ec2.NewFromConfig(cfg).DescribeRegions(ctx, &ec2.DescribeRegionsInput{AllRegions: aws.Bool(true)})
	return regionListing{cfg.Region, out, err}
}

// describeRegions asks the home region and, if that is locked, down or slow,
// takes the first answer from the others.
func (a *accountReader) describeRegions(ctx context.Context) ([]types.Region, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	others := lists.Filter(alwaysEnabled[a.collector.caller.Partition], func(name string) bool { return name != a.cfg.Region })
	answers := make(chan regionListing, 1+len(others))
	pending := 0
	ask := func(regions ...string) {
		for _, name := range regions {
			pending++
			go func() {
				if early := a.collector.earlyRegions; early != nil && name == a.cfg.Region {
					answers <- early()
				} else {
					answers <- listRegions(ctx, inRegion(a.cfg, name))
				}
			}()
		}
	}
	ask(a.cfg.Region)
	var homeErr error
	for slow := time.After(homeRegionGrace); pending > 0; others = nil {
		select {
		case <-slow:
		case got := <-answers:
			if pending--; got.err == nil {
				return got.out.Regions, nil
			}
			if got.from == a.cfg.Region {
				homeErr = got.err
			}
		}
		ask(others...)
	}
	return nil, homeErr
}

func inRegion(cfg aws.Config, region string) aws.Config {
	cfg.Region = region
	return cfg
}
