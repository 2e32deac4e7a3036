package engine_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// drainMailbox returns all that is in the mailbox.
func drainMailbox(w *engine.Context) (all string, _ error) {
	for {
		v, err := flowSignal.Receive(w, engine.Timeout(0))
		if errors.Is(err, engine.ErrTimeout) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		all += v
	}
}

func TestASendThatRacesARunDrainingItsMailboxIsReceivedOrRefused(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) { return drainMailbox(w) })
	var senders sync.WaitGroup
	for sender := range 8 {
		senders.Go(func() {
			for i := range 50 {
				id := strconv.Itoa(sender*100 + i)
				_, err := flowWorkflow.Start(f.Ctx, f.Client, id, "")
				var sent string
				for err == nil && len(sent) < 3 {
					time.Sleep(rand.N(20 * time.Millisecond)) // spreads the sends over the run's short life
					if sender%2 == 0 {
						err = flowSignal.Send(f.Ctx, f.Client, id, "x")
					} else {
						_, err = f.Pool.Exec(f.Ctx, f.SQL(`SELECT towpath.send_signal($1, 'go', '"x"')`), id)
					}
					if err == nil {
						sent += "x"
					}
				}
				if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
					assert.Equal(t, "TP409", refusal.Code)
				} else if err != nil {
					assert.ErrorIs(t, err, engine.ErrConflict)
				}
				received, err := f.wait(id)
				assert.NoError(t, err)
				assert.Equal(t, sent, received, "run %s", id)
			}
		})
	}
	senders.Wait()
}

func TestARunThatHasDrainedItsMailboxWaitsForASendThatHasYetToCommit(t *testing.T) {
	f := newFlow(t)
	for _, id := range []string{"body", "branch", "select"} {
		f.start(id)
	}
	tx, err := f.Pool.Begin(f.Ctx)
	require.NoError(t, err)
	defer tx.Rollback(f.Ctx)
	for _, id := range []string{"body", "branch", "select"} {
		require.NoError(t, flowSignal.SendTx(f.Ctx, f.Client, tx, id, "mail"))
	}
	f.deploy(func(w *engine.Context, id string) (got string, err error) {
		napping(w, never)
		switch id {
		case "branch":
			return engine.Go(w, "drain", drainMailbox).Get(w)
		case "select":
			_, err = engine.Select(w, "poll", flowSignal.Case(&got), engine.After(0))
			return got, err
		}
		return drainMailbox(w)
	})
	f.Until("each run has found its mailbox empty", func() bool {
		return testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.history WHERE kind IN ('signal', 'select') AND status IN ('completed', 'failed')`) == 3
	})
	require.NoError(t, tx.Commit(f.Ctx))
	for _, id := range []string{"body", "branch", "select"} {
		f.requireResult(id, "mail")
	}
}

func TestADrainedMailboxRefusesMailWhileItsRunIsEnding(t *testing.T) {
	f := newFlow(t)
	undoing, finish := make(chan struct{}, 1), make(chan struct{})
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		engine.OnFailure(w, "undo", func(w *engine.Context) error {
			return engine.Do(w, "undo", func(context.Context) error {
				undoing <- struct{}{}
				<-finish
				return nil
			})
		})
		_, _ = drainMailbox(w)
		return "", errors.New("nothing came")
	})
	f.start("r")
	testenv.Receive(f.Env, undoing)
	assert.ErrorIs(t, flowSignal.Send(f.Ctx, f.Client, "r", "late"), engine.ErrConflict)
	assert.NoError(t, otherSignal.Send(f.Ctx, f.Client, "r", "another mailbox"))
	close(finish)
	f.Run("r", engine.RunFailed)
}

func TestADrainedMailboxRefusesMailWhileItsEndingIsParkedUntilThatWaitsOnIt(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		engine.OnFailure(w, "undo", func(w *engine.Context) error {
			_, _ = otherSignal.Receive(w)
			_, err := flowSignal.Receive(w)
			return err
		})
		_, _ = drainMailbox(w)
		return "", errors.New("nothing came")
	})
	f.park("r")
	require.ErrorIs(t, flowSignal.Send(f.Ctx, f.Client, "r", "late"), engine.ErrConflict)
	require.NoError(t, otherSignal.Send(f.Ctx, f.Client, "r", "go on"))
	f.Until("the mailbox takes mail again", func() bool { return flowSignal.Send(f.Ctx, f.Client, "r", "awaited") == nil })
	f.Run("r", engine.RunFailed)
}

func TestAnUpdateThatIsLeftUnansweredByContinueAsNewGivesItsSenderAnError(t *testing.T) {
	f := newFlow(t)
	ask := engine.NewUpdate[string, string]("ask")
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		req, err := ask.Receive(w)
		if err == nil && req.Value == "answer me" {
			err = req.Reply(w, "answered")
		}
		if err != nil {
			return "", err
		}
		return "", flowWorkflow.ContinueAsNew(w, "")
	})
	f.start("r")
	ctx, cancel := context.WithTimeout(f.Ctx, testenv.Patience)
	defer cancel()
	_, err := ask.Call(ctx, f.Client, "r", "forget me")
	require.ErrorIs(t, err, engine.ErrConflict)
	require.ErrorContains(t, err, "continued as new without replying")
	got, err := ask.Call(ctx, f.Client, "r", "answer me")
	require.NoError(t, err)
	require.Equal(t, "answered", got)
}
