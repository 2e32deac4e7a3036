package engine_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

type utterance struct{ Role, Text string }

func TestATranscriptThatIsPassedByValueIsStoredOnceAndStillChecked(t *testing.T) {
	f := newFlow(t)
	const turns = 40
	ask := engine.NewEffect[[]utterance, string]("ask")
	undone := make(chan []utterance, turns)
	deploy := func(role string) {
		f.stop()
		f.worker = f.WorkerWith(engine.Config{Retention: time.Hour}, func(e *engine.Engine) {
			ask.Handle(e, func(_ context.Context, said []utterance) (reply string, _ error) {
				for range 70 {
					reply += rand.Text() + "é"
				}
				if len(said) == turns {
					reply += secret
				}
				return reply, nil
			}).Compensate(func(_ context.Context, said []utterance, _ string) error { undone <- said; return nil })
			f.handlers(func(w *engine.Context, _ string) (string, error) {
				said := []utterance{{"user", secret}}
				for turn := range turns {
					if turn == turns/2 || turn == turns-1 {
						if _, err := flowSignal.Receive(w); err != nil {
							return "", err
						}
					}
					reply, err := ask.Call(w, "ask", said, engine.CompensateOnFailure)
					if err != nil {
						return "", err
					}
					if said = append(said, utterance{"model", reply}); turn == turns/4 {
						said[turn].Role = role
					}
				}
				return "", errors.New("never mind")
			})(e)
		})
	}
	deploy("model")
	f.park("r")
	deploy("another")
	f.send("r", "")
	f.requireBlocked("r", `effect "ask" (number 12 of that name) was recorded with another target or input`)
	deploy("model")
	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	f.send("r", "")
	f.Run("r", engine.RunFailed)

	last := testenv.Receive(f.Env, undone)
	require.Len(t, last, turns)
	whole, err := json.Marshal(last)
	require.NoError(t, err)
	id := testenv.Value[string](f.Env, `SELECT id FROM towpath.effects WHERE input::text = $1 AND compensates IS NULL`, string(whole))
	require.Equal(t, string(whole), string(f.Effect(id, engine.EffectCompensated).Input))
	require.Less(t, testenv.Value[int](f.Env, `
		SELECT (SELECT sum(octet_length(text)) FROM towpath.piece) + (SELECT sum(octet_length(input::text)) FROM towpath.effect)`), 4*len(whole))

	// Erasing the last call takes only what no other has.
	require.NoError(t, f.Client.EraseEffect(f.Ctx, id))
	require.Zero(t, testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.piece WHERE strpos(text, $1) > 0`, last[turns-1].Text[1000:1020]))
	require.Equal(t, turns-1, testenv.Value[int](f.Env, `SELECT max(json_array_length(input)) FROM towpath.effects`))
	f.Exec(`UPDATE towpath.retention_rule SET keep = interval '1 ms'`)
	f.stop()
	f.Until("retention has deleted the pieces", func() bool {
		_, err := f.Client.CleanUp(f.Ctx)
		require.NoError(t, err)
		return testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.piece`) == 0
	})
	require.Empty(t, strings.Join(f.dumpedWith(secret), "\n"))
}
