package main

import (
	"context"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/examples/internal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.BeWorker(setUpWorker)
	os.Exit(m.Run())
}

func TestTheExampleRunsWithNoSetUpAndPassesItsOwnCheck(t *testing.T) {
	t.Setenv("GORACE", "halt_on_error=1") // a worker that is killed would never report a race by its status
	require.NoError(t, sandbox.Run(t.Context(), run))
}

func TestTheAuditCatchesARepeatedCall(t *testing.T) {
	tools := newServer(perform, "")
	listening := httptest.NewServer(tools.handler())
	defer listening.Close()
	refund := func() {
		_, err := client[ToolCall, string](listening.URL).send(t.Context(), ToolCall{Tool: "refund"})
		require.NoError(t, err)
	}
	refund()
	require.NoError(t, tools.audit("tool", "refund"))
	refund()
	require.ErrorContains(t, tools.audit("tool", "refund"), `["refund" "refund"]`)
}

func TestApprovingOtherArgumentsSendsNothing(t *testing.T) {
	require.NoError(t, sandbox.Run(t.Context(), func(ctx context.Context, box *sandbox.Sandbox) error {
		s, err := newStage(ctx, box, newServer(script, ""), newServer(perform, ""))
		require.NoError(t, err)
		require.NoError(t, s.begin(ctx))
		shown := ToolCall{Key: "2.1", Tool: "refund", Args: map[string]string{"order": "1042", "cents": "1"}}
		require.NoError(t, s.agent.approvals.decide(ctx, s.Engine, runID, shown, true))

		_, err = Assist.Attach(s.Engine, runID).Wait(ctx)
		require.ErrorIs(t, err, engine.ErrUnauthorized)
		return s.tools.audit("tool", "find_order")
	}))
}
