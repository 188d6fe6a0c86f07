package karpenter

import (
	_ "embed"
	"sync"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// Stop is a version that no upgrade may skip.
type Stop struct {
	Versions Range  `yaml:"versions"`
	Name     string `yaml:"name"`
	// Task is what must be done there before going on.
	Task string `yaml:"task"`
}

//go:embed upgrade.yaml
var upgradeSource []byte

var stops = sync.OnceValue(func() []Stop { return decode[[]Stop]("upgrade.yaml", upgradeSource) })

// StopsBetween returns the stops on the way from one version to a later one, in order.
// The first may be the version that runs, whose task must be finished before leaving it.
func StopsBetween(running, next Range) []Stop {
	if !running.Before(next) {
		return nil
	}
	return lists.Filter(stops(), func(stop Stop) bool { return !stop.Versions.Before(running) && stop.Versions.Before(next) })
}
