package audit

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// MaxLogSize is the largest controller log that is read, in bytes.
const MaxLogSize = 256 << 20

// A loggedRefusal is what a line of the controller's log says of a call that AWS refused.
type loggedRefusal struct {
	snapshot.Denial
	// account and role name the caller. Both are empty if the message leaves it out.
	account, role string
	// instance is the ID of the existing instance that the call was for, if any.
	instance string
}

var (
	loggedCaller = regexp.MustCompile(`User: arn:[a-z-]+:sts::(\d{12}):assumed-role/([\w+=,.@-]+)/`)
	// The SDK names the call even where AWS's own message does not.
	loggedOperation = regexp.MustCompile(`operation error (\w+): (\w+)`)
	loggedInstance  = regexp.MustCompile(`\bi-[0-9a-f]{8,17}\b`)
	// In JSON the message is a string, with its quotes and line breaks escaped.
	unescapeLog = strings.NewReplacer(`\"`, `"`, `\n`, " ")
)

// parseLog returns the distinct refusals in a log, and counts the lines that report one
// without naming its action. It reads lines as text, so that their encoding does not
// matter, nor what kubectl or a log shipper puts around them.
func parseLog(log []byte) (refusals []loggedRefusal, unnamed int) {
	seen := map[loggedRefusal]bool{}
	for line := range bytes.Lines(log) {
		if !bytes.Contains(line, []byte("not authorized to perform")) && !bytes.Contains(line, []byte("AccessDenied")) &&
			!bytes.Contains(line, []byte("UnauthorizedOperation")) {
			continue
		}
		switch refusal := parseLogLine(unescapeLog.Replace(string(line))); {
		case refusal.Action == "":
			unnamed++
		case !seen[refusal]:
			seen[refusal], refusals = true, append(refusals, refusal)
		}
	}
	return refusals, unnamed
}

func parseLogLine(line string) loggedRefusal {
	refusal := loggedRefusal{Denial: snapshot.ParseDenial(line)}
	if calls := loggedOperation.FindAllStringSubmatch(line, -1); refusal.Action == "" && calls != nil {
		// A call that fails for want of credentials wraps the call that was to fetch them.
		innermost := calls[len(calls)-1]
		refusal.Action = strings.ToLower(innermost[1]) + ":" + innermost[2]
	}
	if caller := loggedCaller.FindStringSubmatch(line); caller != nil {
		refusal.account, refusal.role = caller[1], caller[2]
	}
	if strings.HasPrefix(refusal.Action, "ec2:") {
		refusal.instance = loggedInstance.FindString(cmp.Or(refusal.Resource, line))
	}
	return refusal
}

// concerns reports whether the refusal can be from a cluster's controller.
func (r loggedRefusal) concerns(c *judgedCluster) bool {
	controller, _ := iam.ParseARN(c.install.Controller.Value)
	resource, _ := iam.ParseARN(r.Resource)
	return (r.role == "" && !c.install.IsAutoMode() || r.role == controller.Name() && r.account == controller.Account) &&
		(resource.Service != "ec2" || resource.Region == c.install.Region)
}
