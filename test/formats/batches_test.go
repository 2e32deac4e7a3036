package formats

import (
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/batches"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/bulk"
)

// From format 2: the console's batches. There is one in each phase, and each resolves an effect that makeOutages left unknown.
var phases = []batches.Phase{batches.Checking, batches.Ready, batches.Applying, batches.Done}

func (s *shop) makeBatches() {
	for i, phase := range phases {
		row := batches.Row{Kind: "effect", ID: fmt.Sprint("unanswered ", i), Status: "unknown", Outcome: "succeeded", Result: `"found"`}
		s.must(bulk.Add(s.Ctx, s.Client, batches.Batch{Verb: bulk.Resolve, Origin: string(phase), Phase: batches.Checking}, []batches.Row{row}))
		s.advance(phase, phase)
	}
	// A batch is kept for a week, and a fixture for ever.
	s.Exec(`UPDATE towpath.batch SET created_at = '2999-01-01Z'`)
}

// advance takes the batch that was left in one phase as far as another.
func (s *shop) advance(leftIn, to batches.Phase) {
	db, id := store.Of(s.Client).DB, testenv.Value[string](s.Env, `SELECT id FROM towpath.batch WHERE origin = $1`, leftIn)
	for range phases {
		b, err := batches.Get(s.Ctx, db, "default", id)
		require.NoError(s.T, err)
		switch b.Phase {
		case to:
			return
		case batches.Ready:
			b.Actor, b.Evidence, b.Note = "support", "a statement", "it is on the statement"
			require.NoError(s.T, batches.Confirm(s.Ctx, db.Reader(), b))
		default:
			stopped, err := bulk.Go(s.Ctx, s.Client, id)
			require.NoError(s.T, err)
			testenv.Receive(s.Env, stopped)
		}
	}
	s.T.Fatalf("the batch that was %s is not %s", leftIn, to)
}

func (s *shop) finishBatches() {
	require.ElementsMatch(s.T, phases, testenv.Value[[]batches.Phase](s.Env, `SELECT array_agg(phase) FROM towpath.batch`))
	for i, phase := range phases {
		s.advance(phase, batches.Done)
		require.JSONEq(s.T, `"found"`, string(s.Effect(fmt.Sprint("unanswered ", i), engine.EffectSucceeded).Output))
	}
}
