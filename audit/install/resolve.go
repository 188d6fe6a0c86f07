package install

import (
	"cmp"
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// Resolver remembers what it has parsed, because a live scan asks it again after
// every few reads. It is safe for concurrent use.
type Resolver struct {
	parser *access.Parser
	// The listings are keyed by their first element: a snapshot's lists never change.
	roleLists     parallel.Memo[*snapshot.ListedRole, *roleIndex]
	distinctNodes parallel.Memo[*snapshot.Instance, []*snapshot.Instance]
	trusts        parallel.Memo[string, trust]
	grants        parallel.Memo[string, grantSummary]
}

// NewResolver returns a resolver that shares the parser's policies.
func NewResolver(parser *access.Parser) *Resolver { return &Resolver{parser: parser} }

// Resolve returns the installs in an account. An observation that it needs and
// the account lacks is unread, and a gap.
func (r *Resolver) Resolve(account *snapshot.Account, settings Settings) *Account {
	a := r.newResolution(account, settings)
	a.run()
	a.result.Gaps, a.result.UsesOtherAccounts = gap.Merge(a.result.Gaps), len(a.others) > 0
	return a.result
}

// Wanted returns the observations that Resolve would need next, as far as they
// can be told from those that the account has. It is empty once it has them all.
func (r *Resolver) Wanted(account *snapshot.Account, settings Settings) []snapshot.Query {
	a := r.newResolution(account, settings)
	a.planning = true
	a.prefetch()
	a.run()
	return a.wanted
}

// resolution is one pass over an account.
type resolution struct {
	*Resolver
	observations
	settings Settings
	result   *Account
	// before is the pass over Change.Before, or nil.
	before *resolution
	// others holds, by ID, the other accounts whose keys the installs use.
	others map[string]*observations

	// clusters holds every cluster that may run Karpenter, by region and name.
	clusters []*cluster
	roles    *roleIndex
	profiles *madeProfiles
	// summaries holds each role's grants by its ARN.
	summaries map[string]roleGrants
	// templatesBy holds, by a role's name, the clusters whose launch templates it made.
	templatesBy map[string][]*cluster
	// issuers holds the clusters by their OIDC issuer.
	issuers map[string]*cluster
	// lastCalls holds, by region and a role's name, its last call as Karpenter.
	lastCalls map[string]map[string]time.Time
}

func (r *Resolver) newResolution(account *snapshot.Account, settings Settings) *resolution {
	if settings.Change == nil {
		settings.Change = noChange
	}
	return &resolution{
		Resolver: r, observations: newObservations(account), settings: settings,
		result: &Account{Observed: account, Settings: settings}, summaries: map[string]roleGrants{}, templatesBy: map[string][]*cluster{},
		lastCalls: map[string]map[string]time.Time{},
	}
}

// noChange stands for the live account.
var noChange = new(Change)

func (a *resolution) run() {
	a.resolveBefore()
	var closed []string
	for _, region := range lists.Keys(a.account.Regions) {
		if a.scpDenial(region) != nil {
			closed = append(closed, region)
			continue
		}
		a.clusters = append(a.clusters, a.clustersIn(region)...)
	}
	a.findControllers()
	var installed []*cluster
	for _, c := range a.clusters {
		if c.runsKarpenter() {
			installed, a.result.Installs = append(installed, c), append(a.result.Installs, a.describe(c))
		}
		if autoMode := a.autoModeOf(c); autoMode != nil {
			installed, a.result.Installs = append(installed, autoMode), append(a.result.Installs, a.describeAutoMode(autoMode))
		}
		a.reportKubernetes(c)
	}
	a.describeChange(installed)
	a.noteSkippedProfiles()
	for _, region := range closed {
		a.reportClosedRegion(region)
	}
}

// describe completes an install once its controller is settled. Each part stands
// alone, so that a live scan reads them all at once.
func (a *resolution) describe(c *cluster) *Install {
	in := c.install
	if in.OutOfScope {
		return in
	}
	a.organization()
	a.need(c, gap.SpotRole, a.spotRole().Failures)
	a.describeNodeGroups(c)
	a.describeProfiles(c)
	a.readProfileQuota(c)
	a.readTemplates(c)
	a.readVolumes(c)
	a.describeNetwork(c)
	if c.waiting && !a.assumeLikelyController(c) {
		return in
	}
	a.describeSession(c)
	a.describePod(c)
	a.describeEvents(c)
	a.describeAgent(c)
	a.describeQueue(c)
	a.describeClasses(c)
	a.describeNodeRoles(c)
	a.describeAWSAuth(c)
	a.describeCNI(c)
	a.describePolicies(c)
	if !a.planning {
		a.describeVersion(c)
		a.describeFeatures(c)
		a.applyDeployedSettings(c)
		c.compareDeployedCluster()
		a.describeClaims(c)
		a.findUnjoinedNodes(c)
		a.describeClassTags(c)
	}
	return in
}

// describePolicies finds the policies that bear on the install's requests, besides
// its roles' own, and makes gaps of those of its roles that could not be read.
func (a *resolution) describePolicies(c *cluster) {
	a.describeGuardrails(c)
	a.describeKeys(c)
	for _, role := range c.install.Roles() {
		a.need(c, gap.Policies, a.roleFailures(role))
	}
}

func (a *resolution) inScope(cluster string) bool {
	wanted := a.settings.Scope.Clusters
	return len(wanted) == 0 || slices.Contains(wanted, cluster)
}

// renamed returns the ARN that a role or queue has after the proposed change.
func (a *resolution) renamed(arn string) string { return cmp.Or(a.settings.Change.Renamed[arn], arn) }

// need makes gaps of failed reads that one part of an install depends on.
func (a *resolution) need(c *cluster, part gap.Part, failures []snapshot.Failure) {
	if !c.install.OutOfScope {
		a.addGaps(c.install.Region, c.install.Name, failures, part)
	}
}

// addGaps keeps one failure of each operation, so that a denied permission is one
// gap however many calls it stopped.
func (a *resolution) addGaps(region, cluster string, failures []snapshot.Failure, affects ...gap.Part) {
	if a.planning {
		return
	}
	for _, failure := range failures {
		g := failure.Gap(a.account.ID, region, cluster, affects...)
		earlier, repeated := lists.Find(a.result.Gaps, func(other gap.Gap) bool {
			return other.Region == region && other.Cluster == cluster && other.Operation == g.Operation && other.Denied == g.Denied
		})
		if repeated {
			g.Error = earlier.Error
		}
		a.result.Gaps = append(a.result.Gaps, g)
	}
}

func (a *resolution) note(region, cluster, message string) {
	a.result.Notes = append(a.result.Notes, snapshot.Note{Account: a.account.ID, Region: region, Cluster: cluster, Message: message})
}
