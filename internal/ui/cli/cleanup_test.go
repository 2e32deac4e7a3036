package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestCleanupSaysWhatItDeleted(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	_, err := charge.Enqueue(r.Ctx, r.Client, "a", []byte(`1`))
	require.NoError(t, err)
	require.NoError(t, r.Client.CancelEffect(r.Ctx, "a"))
	r.Exec(`UPDATE towpath.effect SET finished_at = finished_at - interval '31 days';
		UPDATE towpath.action SET taken_at = taken_at - interval '31 days'`)

	o := operator{Env: r}
	o.run(2, "cleanup", "--tenant", "acme")
	require.Equal(t, "Runs deleted 0 Effects deleted 1 Plans deleted 0 Events deleted 0", strings.Join(strings.Fields(o.ok("cleanup")), " "))
	require.Zero(t, decode[engine.Cleaned](t, o.ok("cleanup", "--json")))
}
