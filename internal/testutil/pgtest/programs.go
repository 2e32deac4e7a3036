package pgtest

import (
	"os"
	"os/exec"
	"testing"
)

// Program finds a tool that a test drives, such as psql. Without it the test is
// skipped, since `make test` asks for no set-up; but under CI it fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed; .ci/run must install it", name)
	}
	t.Skipf("%s is not installed", name)
	return ""
}
