package accounttest

import (
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// RootDisk returns the disk that Karpenter asks for by default.
func RootDisk() snapshot.Disk {
	return snapshot.Disk{Device: "/dev/xvda", Type: "gp3", Encrypted: new(true), SizeGiB: 20}
}

// AddTemplateFor adds a template of the controller's whose contents can be read: those
// of the cluster's nodes, after a change. The pointer holds as that of AddTemplate does.
func (c *Cluster) AddTemplateFor(age time.Duration, change func(*snapshot.TemplateData)) *snapshot.LaunchTemplate {
	template := c.AddTemplate(c.Controller, age)
	data := snapshot.TemplateData{
		Profile: iam.NameOf(c.Profile), Image: c.Image, SecurityGroups: []string{c.SecurityGroup}, Disks: []snapshot.Disk{RootDisk()},
		Metadata: snapshot.Metadata{Endpoint: "enabled", Tokens: "required", HopLimit: 1},
	}
	change(&data)
	snapshot.Put(&c.Region.TemplateData, iam.NameOf(template.ARN), snapshot.Have(data))
	return template
}

// PutDisks gives each of the cluster's nodes these volumes.
func (c *Cluster) PutDisks(disks ...snapshot.Disk) {
	for _, node := range c.Nodes() {
		snapshot.Put(&c.Region.Volumes, node.ID, snapshot.Have(disks))
	}
}
