package audit

import "runtime/debug"

// stampedVersion is set by the linker in builds that the Makefile makes.
var stampedVersion string

// Version is karpaudit's own: the one stamped on a release or, after go install,
// the module's tag or pseudo-version.
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return versionOf(stampedVersion, info)
}

func versionOf(stamped string, info *debug.BuildInfo) string {
	switch {
	case stamped != "":
		return stamped
	case info == nil || info.Main.Version == "" || info.Main.Version == "(devel)":
		return "dev"
	default:
		return info.Main.Version
	}
}
