package collect

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// launcher is who launches an instance: the account's own controller, or EKS Auto Mode,
// whose resources AWS manages and EC2 hides unless they are asked for.
type launcher int

const (
	ownController launcher = iota
	autoMode
)

func launcherOf(operator *types.OperatorResponse) launcher {
	if operator != nil && aws.ToBool(operator.Managed) {
		return autoMode
	}
	return ownController
}

// includeManaged is the value of IncludeManagedResources that shows l's resources.
func (l launcher) includeManaged() *bool {
	if l == autoMode {
		return new(true)
	}
	return nil
}
