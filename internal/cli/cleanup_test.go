package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/cli/cmdline"
	"github.com/towpath-dev/towpath/internal/pgtest"
	"github.com/towpath-dev/towpath/internal/rigtest"
)

func TestCleanupSaysWhatItDeleted(t *testing.T) {
	t.Parallel()
	r := rigtest.New(t)
	_, err := charge.Enqueue(r.Ctx, r.Client, "a", []byte(`1`))
	require.NoError(t, err)
	require.NoError(t, r.Client.CancelEffect(r.Ctx, "a"))
	r.Exec(`UPDATE towpath.effect SET finished_at = finished_at - interval '31 days'`)

	var g globals
	var out strings.Builder
	root := newGroup("towpath", "", newCleanupCommand(&g))
	g.addFlags(root)
	root.SetArgs([]string{"cleanup", "--database-url", pgtest.URL(), "--schema", r.Schema})
	root.SetOut(&out)
	require.Zero(t, cmdline.Execute(r.Ctx, root))
	require.Equal(t, "Runs deleted 0 Effects deleted 1 Plans deleted 0 Events deleted 0", strings.Join(strings.Fields(out.String()), " "))
}
