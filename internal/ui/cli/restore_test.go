package cli

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// These are the steps of docs/operating.md. The backup holds a run that has not begun, and the provider had its first two calls.
func TestTheStepsAfterARestoreSendOnlyWhatTheProviderLacks(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	pay := engine.NewWorkflow[[]json.RawMessage, []json.RawMessage]("pay")
	run, err := pay.Start(o.Ctx, o.Client, "r", []json.RawMessage{[]byte("1"), []byte("2"), []byte("3")})
	require.NoError(t, err)

	o.ok("queues", "pause", "effects")
	sent := make(chan string, 3)
	o.Worker(func(e *engine.Engine) {
		charge.Handle(e, func(_ context.Context, in json.RawMessage) (json.RawMessage, error) {
			sent <- string(in)
			return in, nil
		})
		pay.Handle(e, func(w *engine.Context, all []json.RawMessage) (paid []json.RawMessage, err error) {
			for _, in := range all {
				out, err := charge.Call(w, "charge", in)
				if err != nil {
					return nil, err
				}
				paid = append(paid, out)
			}
			return paid, nil
		})
	})
	for _, found := range []string{"10", "20"} {
		o.ok(resolving(o.EffectOf("r", engine.EffectPending).ID, "--as", "succeeded", "--result", found)...)
	}
	o.EffectOf("r", engine.EffectPending)
	require.Empty(t, sent)

	o.ok("queues", "resume", "effects")
	paid, err := run.Wait(o.Ctx)
	require.NoError(t, err)
	require.Equal(t, []json.RawMessage{[]byte("10"), []byte("20"), []byte("3")}, paid)
	require.Equal(t, "3", <-sent)
	require.Empty(t, sent)
}
