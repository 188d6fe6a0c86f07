package install

import (
	"cmp"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

const (
	// One launch makes a template for each image and pod limit, within launchTime.
	// They differ in little else, so only templatesPerClass of them are read.
	launchTime        = time.Minute
	templatesPerClass = 4
)

// liveTemplates returns, the newest first, the templates that may show a class as it
// is now. An old one that a later launch passed over may have leaked long ago.
func (a *resolution) liveTemplates(c *cluster) []snapshot.LaunchTemplate {
	in := c.install
	var lastLaunch time.Time
	if len(in.Nodes.Value) > 0 && c.saved == nil { // format 1 does not date its templates
		lastLaunch = newest(in.Nodes.Value).LaunchedAt
	}
	return lists.Filter(in.LaunchTemplates.Value, func(t snapshot.LaunchTemplate) bool {
		return !t.CreatedAt.Before(lastLaunch.Add(-launchTime)) || a.isWithin(templateAge, t.CreatedAt)
	})
}

// classKey tells classes apart by the tags of what they launch. A provisioner's
// nodes do not name their node template, so the provisioner stands for it.
type classKey struct{ class, provisioner string }

func classKeyOf(tags snapshot.Tags) classKey {
	if class := classNameOf(tags); class != "" {
		return classKey{class: class}
	}
	_, pool := karpenter.PoolOf(tags)
	return classKey{provisioner: pool}
}

// launchRequest is what the newest templates of a class ask for. It is empty if the
// class has none, or they could not be read.
type launchRequest struct {
	snapshot.TemplateData
	// images holds those of all the templates.
	images []string
	at     time.Time
}

// readTemplates reads the templates of each class's last launch or validation.
func (a *resolution) readTemplates(c *cluster) {
	c.templates, c.requests = a.liveTemplates(c), map[classKey]launchRequest{}
	if c.saved != nil {
		return
	}
	region := c.install.Region
	var failures []snapshot.Failure
	read := map[classKey]int{}
	for _, template := range c.templates {
		key := classKeyOf(template.Tags)
		request, seen := c.requests[key]
		if read[key]++; read[key] > templatesPerClass || (seen && request.at.Sub(template.CreatedAt) > launchTime) {
			continue
		}
		if !seen {
			request.at = template.CreatedAt
		}
		id := iam.NameOf(template.ARN)
		data := observe(&a.observations, snapshot.Query{Kind: snapshot.TemplateDataQuery, Region: region, Name: id}, a.account.Regions[region].TemplateData[id])
		failures = append(failures, data.Failures...)
		if data.Found() && request.images == nil {
			request.TemplateData = data.Value
		}
		// An image may also be given as an SSM parameter.
		if strings.HasPrefix(data.Value.Image, "ami-") {
			request.images = append(request.images, data.Value.Image)
		}
		c.requests[key] = request
	}
	a.needUnlessDenied(c, gap.LaunchTemplates, "What launch templates ask for", failures)
}

// inTemplates returns the distinct IDs that the classes' templates refer to.
func (c *cluster) inTemplates(ids func(launchRequest) []string) []string {
	var all []string
	for _, request := range c.requests {
		all = append(all, ids(request)...)
	}
	return lists.Names(all)
}

// profileARN returns the ARN, with its path, of the profile that a template names.
func (a *resolution) profileARN(nameOrARN string) string {
	if _, isARN := iam.ParseARN(nameOrARN); isARN || nameOrARN == "" {
		return nameOrARN
	}
	suffix := "/" + nameOrARN
	listed, _ := lists.Find(a.profileList().Value, func(p snapshot.ListedProfile) bool { return strings.HasSuffix(p.ARN, suffix) })
	return cmp.Or(listed.ARN, a.account.ARN("iam", "", "instance-profile/"+nameOrARN))
}
