package sqlapi

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestANodeServiceDebouncesAnswersCancelsAndFinds(t *testing.T) {
	t.Parallel()
	node, npm, r := pgtest.Program(t, "node"), pgtest.Program(t, "npm"), testenv.New(t)
	ctx, cancel := context.WithTimeout(r.Ctx, 3*time.Minute)
	defer cancel()
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir = "testdata/node"
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	run(npm, "install", "--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline")

	r.Worker(func(e *engine.Engine) {
		engine.NewWorkflow[int, []string]("digest").Handle(e, func(w *engine.Context, _ int) ([]string, error) {
			return engine.NewSignal[string]("edited").Collect(w, engine.Batch{Max: 2})
		})
		engine.NewWorkflow[int, bool]("refund").Handle(e, func(w *engine.Context, _ int) (bool, error) {
			ticket, err := engine.NewCallback[bool]("approval").Open(w)
			if err != nil {
				return false, err
			}
			if err := engine.NewState[string]("token").Set(w, ticket.Token()); err != nil {
				return false, err
			}
			return ticket.Wait(w)
		})
	})
	require.Equal(t, "digest completed 42, refund completed 42, refund cancelled 42\n", run(node, "service.js", pgtest.URL(), r.Schema))
}
