package input

import (
	"strconv"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// volumeKeys returns what IAM sees of each disk that a class launches. If nothing
// shows the disks, there is still one.
func volumeKeys(class *install.Class) []iam.Context {
	if len(class.Disks.Value) == 0 {
		return []iam.Context{{}}
	}
	return lists.Map(class.Disks.Value, func(disk snapshot.Disk) iam.Context {
		keys := iam.Context{}
		setKnown(keys, "ec2:VolumeType", disk.Type)
		if disk.Encrypted != nil {
			setKnown(keys, "ec2:Encrypted", strconv.FormatBool(*disk.Encrypted))
		}
		for key, value := range map[string]int{"ec2:VolumeSize": disk.SizeGiB, "ec2:VolumeIops": disk.IOPS, "ec2:VolumeThroughput": disk.Throughput} {
			if value > 0 {
				setKnown(keys, key, strconv.Itoa(value))
			}
		}
		return keys
	})
}

func networkInterfaceKeys(class *install.Class) iam.Context {
	keys := iam.Context{}
	if class.PublicIP.State == snapshot.Found {
		setKnown(keys, "ec2:AssociatePublicIpAddress", strconv.FormatBool(class.PublicIP.Value))
	}
	// A class's subnets are all in the cluster's VPC.
	if subnets := describeResources(class.Subnets.Value, ""); len(subnets) > 0 && subnets[0].Context["ec2:Vpc"] != nil {
		keys["ec2:Vpc"] = subnets[0].Context["ec2:Vpc"]
	}
	return keys
}
