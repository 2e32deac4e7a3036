package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func TestTheDoctorLeadsWithProblemsAndExitsByThem(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"e\u202e": "1"})
	stdout, stderr := o.run(1, "doctor")
	require.Regexp(t, `^PROBLEM  1 unknown effect\n +Have the providers .*\n +towpath effects show 'e\\u202e'\n`, stdout)
	require.Contains(t, stderr, "found 1 problem")
	require.Contains(t, o.ok("doctor", "--tenant", "acme"), "ok       no unknown effects\n")

	o.ok(resolving("e\u202e", "--as", "dead-letter")...)
	require.Contains(t, o.ok("doctor"), "WARNING  1 dead letter\n")
	o.run(1, "doctor", "--strict")

	stdout, _ = o.run(1, "doctor", "--schema", "absent", "--json")
	findings := decode[[]inspect.Finding](t, stdout)
	require.Len(t, findings, 1)
	require.Contains(t, findings[0].Remedy, "migrate up --schema absent")
}
