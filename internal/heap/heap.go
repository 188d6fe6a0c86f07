// Package heap sets how much garbage may build up between collections.
package heap

import (
	"os"
	"runtime/debug"
)

// ballast counts as live memory, but is never touched, so it takes none.
var ballast []byte //nolint:unused // only the garbage collector looks at it

// Tune lets the heap grow by 50 MB and a third of what is live. Go's default, to twice
// what is live, collects too often in a small scan and wastes much in a large one.
func Tune() {
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, 150<<20)
		debug.SetGCPercent(33)
	}
}
