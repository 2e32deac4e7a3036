package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

var (
	flowCallback = engine.NewCallback[string]("approval")
	flowToken    = engine.NewState[string]("token")
)

// asking opens a ticket, waits for its answer, and then for a signal.
func asking(timeout time.Duration) flowBody {
	return func(w *engine.Context, _ string) (string, error) {
		ticket, err := flowCallback.Open(w)
		if err != nil {
			return "", err
		}
		if err := flowToken.Set(w, ticket.Token()); err != nil {
			return "", err
		}
		answer, waitErr := ticket.Wait(w, engine.Timeout(timeout))
		_, err = flowSignal.Receive(w)
		return answer + " " + fate(waitErr), err
	}
}

func (f *flow) token(id string) (token string) {
	f.Until("run "+id+" has a ticket", func() bool {
		token, _ = flowToken.Get(f.Ctx, f.Client, id)
		return token != ""
	})
	return token
}

func TestTheFirstAnswerToACallbackWins(t *testing.T) {
	f := newFlow(t)
	f.deploy(asking(never))
	f.park("r")
	token := f.token("r")
	f.deploy(asking(never))
	answer := func(e *engine.Engine, token, value string) error { return flowCallback.Answer(f.Ctx, e, token, value) }

	for _, wrong := range []string{"", token[1:], strings.ToLower(token), token + "\x00", strings.Repeat("A", 1<<20)} {
		require.EqualError(t, answer(f.Client, wrong, "yes"), "no callback has this token")
	}
	require.ErrorIs(t, answer(f.Client.Tenant("other"), token, "yes"), engine.ErrNotFound)
	require.ErrorIs(t, engine.NewCallback[string]("other").Answer(f.Ctx, f.Client, token, "yes"), engine.ErrNotFound)
	require.ErrorIs(t, engine.NewCallback[int]("approval").Answer(f.Ctx, f.Client, token, 1), engine.ErrInvalid)
	require.ErrorIs(t, engine.NewCallback[*string]("approval").Answer(f.Ctx, f.Client, token, nil), engine.ErrInvalid)
	_, err := f.Pool.Exec(f.Ctx, f.SQL(`SELECT towpath.answer_callback($1, ' null'::text)`), token)
	require.ErrorContains(t, err, "does not fit: it is null")
	require.ErrorIs(t, pgx.BeginFunc(f.Ctx, f.Pool, func(tx pgx.Tx) error {
		require.NoError(t, flowCallback.AnswerTx(f.Ctx, f.Client, tx, token, "rolled back"))
		return errFlow
	}), errFlow)

	require.NoError(t, answer(f.Client, token, "yes"))
	require.ErrorIs(t, answer(f.Client, token, "no"), engine.ErrConflict)
	f.send("r", "")
	f.requireResult("r", "yes ok")
	require.NoError(t, answer(f.Client, token, "yes"))
	require.False(t, testenv.Value[bool](f.Env, `
		SELECT EXISTS (SELECT FROM towpath.history h WHERE kind <> 'state' AND strpos(h::text, $1) > 0)`, token))
}

func TestALateAnswerIsRefused(t *testing.T) {
	for name, makeLate := range map[string]func(*flow){
		"while no worker is up": func(f *flow) { f.stop(); f.Exec(`UPDATE towpath.callback SET deadline = now()`) },
		"after a cancellation":  func(f *flow) { require.NoError(f.t, f.Client.CancelRun(f.Ctx, "r")); f.Run("r", engine.RunCancelled) },
		"after a termination":   func(f *flow) { require.NoError(f.t, f.Client.TerminateRun(f.Ctx, "r")) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			f.deploy(asking(never))
			f.park("r")
			token := f.token("r")
			makeLate(f)
			require.ErrorIs(t, flowCallback.Answer(f.Ctx, f.Client, token, "yes"), engine.ErrConflict)
		})
	}
}

func TestAnAnswerThatRacesItsTimeoutCountsOnlyIfItWasAccepted(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, id string) (string, error) {
		return asking(time.Duration(len(id)-1)*20*time.Millisecond)(w, id)
	})
	for n := range 12 {
		id := strings.Repeat("r", n+1)
		f.start(id)
		token := f.token(id)
		// The transaction stays open past the deadline.
		err := pgx.BeginFunc(f.Ctx, f.Pool, func(tx pgx.Tx) error {
			defer time.Sleep(time.Duration(n%2*n) * 30 * time.Millisecond)
			return flowCallback.AnswerTx(f.Ctx, f.Client, tx, token, "yes")
		})
		f.send(id, "")
		if err == nil {
			f.requireResult(id, "yes ok")
		} else {
			require.ErrorIs(t, err, engine.ErrConflict)
			f.requireResult(id, " timeout")
		}
	}
}

func TestAnAnswerThatDoesNotDecodeMakesWayForAnother(t *testing.T) {
	f := newFlow(t)
	rating := engine.NewCallback[uint8]("rating")
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		ticket, _ := rating.Open(w)
		_ = flowToken.Set(w, ticket.Token())
		stars, err := ticket.Wait(w)
		return strings.Repeat("*", int(stars)), err
	})
	f.park("r")
	f.Exec(`SELECT towpath.answer_callback($1, '300')`, f.token("r"))
	f.Until("the answer is discarded", func() bool { return len(f.events("r", "action")) == 1 })
	require.NoError(t, rating.Answer(f.Ctx, f.Client, f.token("r"), 3))
	f.requireResult("r", "***")
}
