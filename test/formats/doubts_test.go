package formats

import (
	"context"
	"encoding/json"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

// Both are running at the crash, which was longer ago than an hour.
var (
	safeForEver   = engine.NewEffect[string, string]("safe.for.ever", engine.RepeatSafe(0))
	safeForAnHour = engine.NewEffect[string, string]("safe.for.an.hour", engine.RepeatSafe(time.Hour))
)

var receipt = reconcile.Evidence{
	Provider: "bank", DeliveryID: "delivery 1", EventType: "paid", Outcome: reconcile.Succeeded, Attempt: 1,
	Proof: "the bank's log", ResourceID: "ch_1", Verifier: "hmac", Result: json.RawMessage(`"paid"`),
}

// ownPlan is run without the engine.
func (s *shop) ownPlan() (checkpoint.Plan[string, string], checkpoint.Store) {
	store, err := checkpoint.NewPostgres(s.Pool, checkpoint.PostgresConfig{})
	require.NoError(s.T, err)
	return checkpoint.Plan[string, string]{
		Key: "own", Items: []string{"own, first", "own unknown"}, Settings: "v1",
		Execute: func(ctx context.Context, step checkpoint.Step[string]) (string, error) { return s.do(ctx, step.Item) },
	}, store
}

// makeDoubts leaves the kinds of work that may or may not have happened.
func (s *shop) makeDoubts() {
	s.must(safeForEver.Enqueue(s.Ctx, s.Client, "safe for ever", "for ever running"))
	s.must(safeForAnHour.Enqueue(s.Ctx, s.Client, "safe for an hour", "for an hour running"))
	s.must(call.Enqueue(s.Ctx, s.Client, "given up", "given up unknown"))
	s.Resolve("given up", reconcile.DeadLetter, "")
	s.must(call.Enqueue(s.Ctx, s.Client, "flagged", "flagged failed"))
	s.Effect("flagged", engine.EffectDeadLetter)
	s.must(testenv.Trusting(s.Client).Ingest(s.Ctx, "flagged", receipt))

	plan, store := s.ownPlan()
	info, _, err := plan.Run(s.Ctx, store)
	require.NoError(s.T, err)
	require.Equal(s.T, checkpoint.Unknown, info.Status)
}

func (s *shop) finishDoubts() {
	s.Effect("safe for ever", engine.EffectSucceeded)
	s.Effect("safe for an hour", engine.EffectUnknown)
	for _, id := range []string{"given up", "flagged"} {
		_, err := call.Attach(s.Client, id).Wait(s.Ctx)
		require.ErrorIs(s.T, err, engine.ErrUnknown, id)
		require.ErrorIs(s.T, s.Client.RetryEffect(s.Ctx, id), engine.ErrConflict, id)
	}
	operator := testenv.Trusting(s.Client)
	verdict, err := operator.Ingest(s.Ctx, "flagged", receipt)
	require.NoError(s.T, err)
	require.Equal(s.T, reconcile.Duplicate, verdict)
	records, err := operator.Records(s.Ctx, "given up")
	require.NoError(s.T, err)
	require.Equal(s.T, reconcile.DeadLetter, records[0].Outcome)

	plan, store := s.ownPlan()
	s.must(checkpoint.Resolve(s.Ctx, store, plan.Key, checkpoint.Finding{Step: 1, Outcome: checkpoint.Succeeded, Result: json.RawMessage(`"found"`)}))
	_, results, err := plan.Run(s.Ctx, store)
	require.NoError(s.T, err)
	require.Equal(s.T, []string{"own, first done", "found"}, results)
}
