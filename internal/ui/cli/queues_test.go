package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestQueuesArePausedAndResumedInAnOperatorsName(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	_, err := charge.Enqueue(o.Ctx, o.Client, "a", []byte(`1`))
	require.NoError(t, err)

	require.Regexp(t, `effects +paused +1 +0 +\S+Z +on-call`, o.ok("queues", "pause", " Effects\r\n", "--actor", "on-call", "--reason", "bank\x1b[2J down"))
	listed := o.ok("queues", "list")
	require.Regexp(t, `workflows +active`, listed)
	require.NotContains(t, listed, "\x1b")
	all := decode[[]engine.QueueInfo](t, o.ok("queues", "list", "--json"))
	require.Len(t, all, 3)
	require.Equal(t, "bank\x1b[2J down", all[0].Reason)

	resumed := decode[engine.QueueInfo](t, o.ok("queues", "resume", "effects", "--json"))
	require.False(t, resumed.Paused)
	require.Equal(t, osUser(), resumed.Actor)

	require.Contains(t, o.fails("queues", "pause", "efects"), `the queues are ["effects" "maintenance" "workflows"]`)
	for text, args := range map[string][]string{
		"leave out --tenant": {"pause", "effects", "--tenant", "acme"},
		"the one argument":   {"pause"},
		"is not usable":      {"resume", "*"},
		"--actor is empty":   {"pause", "effects", "--actor", " "},
	} {
		_, stderr := o.run(2, append([]string{"queues"}, args...)...)
		require.Contains(t, stderr, text)
	}
}
