package cmdline

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

const module = "github.com/towpath-dev/towpath"

// release is set by .ci/dist, through the linker.
var release string

// Version says which Towpath a program was built from, also when that is a dependency of the program.
func Version() string {
	var version string
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == module {
				version = cmp.Or(m.Replace, m).Version
			}
		}
	}
	return fmt.Sprintf("%s (%s)", cmp.Or(release, version, "(devel)"), runtime.Version())
}
