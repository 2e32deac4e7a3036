package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestCommandsSelectAndEraseByLabel(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	o.Worker(func(e *engine.Engine) {
		engine.NewWorkflow[string, string]("visit").Handle(e, func(w *engine.Context, in string) (string, error) {
			if in == "stay" {
				return engine.NewSignal[string]("leave").Receive(w)
			}
			return in, nil
		})
	})
	start := func(id, input string, more ...string) {
		o.ok(append([]string{"runs", "start", "visit", "--id", id, "--input", `"` + input + `"`}, more...)...)
	}
	start("ended", "private", "--label", " customer = 42", "--label", "note=a,b=c", "--wait")
	start("live", "stay", "--label", "customer=42")
	start("other", "kept", "--label", "customer=43", "--wait")
	require.Regexp(t, `Label +customer=42\nLabel +note=a,b=c\n`, o.ok("runs", "show", "ended"))
	require.Len(t, decode[[]engine.RunInfo](t, o.ok("runs", "list", "--label", "customer=42", "--json")), 2)
	_, usage := o.run(2, "runs", "list", "--label", "42")
	require.Contains(t, usage, "NAME=VALUE")

	stdout, stderr := o.run(1, "runs", "erase", "--label", "customer=42", "--yes")
	require.Contains(t, stdout+stderr, `"live" cannot be erased yet`)
	require.NotContains(t, o.ok("runs", "show", "ended"), "private")
	o.ok("runs", "cancel", "--label", "customer=42", "--yes")
	o.Run("live", engine.RunCancelled)
	o.ok("runs", "erase", "--label", "customer=42", "--yes")
	require.Empty(t, decode[[]engine.RunInfo](t, o.ok("runs", "list", "--label", "customer=42", "--json")))
	require.Contains(t, o.ok("runs", "show", "other"), "kept")

	start("other", "again", "--reuse", "--wait")
	require.Contains(t, o.ok("runs", "show", "other"), "again")
}
