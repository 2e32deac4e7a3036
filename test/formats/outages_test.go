package formats

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// From format 2: breaks, circuit breakers, and plans under a limit.
var (
	down      = engine.NewEffect[string, string]("down")
	suspended = engine.NewEffect[string, string]("suspended")
	mending   = engine.NewEffect[string, string]("mending")
	inTurn    = engine.NewPlan[string, string]("in.turn", engine.AtOnce(1))
)

func (s *shop) handleOutages(e *engine.Engine) {
	down.Handle(e, func(context.Context, string) (string, error) {
		if s.troubled {
			return "", engine.RetryAfter(errors.New("down"), time.Hour)
		}
		return "up", nil
	})
	suspended.Handle(e, s.do)
	mending.Handle(e, func(ctx context.Context, id string) (string, error) {
		switch {
		case strings.HasPrefix(id, "unanswered"):
			return "", testenv.ErrNoAnswer
		case s.troubled:
			select {
			case <-s.mayAnswer:
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}
		return "up", nil
	})
	inTurn.Handle(e, func(ctx context.Context, item string) (string, error) {
		if s.troubled {
			<-ctx.Done()
			return "", ctx.Err()
		}
		return item, nil
	}).Check(func(_ context.Context, item string) (string, error) { return "found " + item, nil })
}

// makeBreaks leaves a break that lost nothing, and one that lost an effect which the worker remembered.
// They come first, so that no other work is in doubt.
func (s *shop) makeBreaks() {
	by := ops.Operator{Actor: "support", Reason: "a restore"}
	declare := func() {
		require.NoError(s.T, ops.DeclareBreak(s.Ctx, s.Client, s.now().Add(-time.Hour), by))
		s.Until("the break is judged", func() bool { return testenv.Value[bool](s.Env, `SELECT towpath.call_token() <> 0`) })
	}
	declare()
	s.must(ops.DismissBreak(s.Ctx, s.Client, by))
	s.must(call.Enqueue(s.Ctx, s.Client, "lost", "effect lost"))
	s.Effect("lost", engine.EffectSucceeded)
	s.Exec(`DELETE FROM towpath.attempt; DELETE FROM towpath.effect`)
	declare()
	// A break's times are the server's own, so they are put back to match the shop's.
	s.Exec(`UPDATE towpath.break SET lost_until = lost_until - ` + ago + `, kept_until = kept_until - ` + ago)
}

func (s *shop) makeOutages() {
	for i := range 5 {
		s.must(down.Enqueue(s.Ctx, s.Client, fmt.Sprint("down ", i), ""))
		s.Effect(fmt.Sprint("down ", i), engine.EffectRetrying)
	}
	require.NoError(s.T, s.Client.OpenBreaker(s.Ctx, suspended.Name(), "", engine.Reason("maintenance")))
	s.Until("both breakers are open", func() bool { return len(s.breakers()) == 2 })
	s.must(down.Enqueue(s.Ctx, s.Client, "down 5", ""))
	s.Effect("down 5", engine.EffectHeld)
	s.must(suspended.Enqueue(s.Ctx, s.Client, "suspended", "effect suspended"))
	s.Effect("suspended", engine.EffectHeld)

	// One trial call is answered, and the two after it are under way at the crash.
	for i := range 5 {
		s.Enqueue(mending, fmt.Sprint("unanswered ", i))
		s.Effect(fmt.Sprint("unanswered ", i), engine.EffectUnknown)
	}
	s.Until("a third breaker is open", func() bool { return len(s.breakers()) == 3 })
	for i := range 5 {
		s.Enqueue(mending, fmt.Sprint("mending ", i))
	}
	s.untilMending("held 4, running 1")
	s.mayAnswer <- struct{}{}
	s.untilMending("held 2, running 2, succeeded 1")
	require.Equal(s.T, engine.BreakerRecovering, s.breakers()[mending.Name()])

	for _, id := range []string{"has the turn", "waits its turn"} {
		s.must(inTurn.Start(s.Ctx, s.Client, id, []string{id}))
		s.Until("the plan "+id, func() bool {
			info, _ := s.Client.GetPlan(s.Ctx, id)
			return info.Begun || testenv.Value[bool](s.Env, `SELECT turn = 'waiting' IS TRUE FROM towpath.plan WHERE id = $1`, id)
		})
	}
}

func (s *shop) untilMending(statuses string) {
	s.Until("the calls behind the recovering breaker are "+statuses, func() bool {
		return statuses == testenv.Value[string](s.Env, `
			SELECT string_agg(concat(status, ' ', n), ', ' ORDER BY status)
			FROM (SELECT status, count(*) AS n FROM towpath.effects WHERE id LIKE 'mending %' GROUP BY 1) AS counts`)
	})
}

func (s *shop) breakers() map[string]engine.BreakerState {
	all, err := s.Client.ListBreakers(s.Ctx)
	require.NoError(s.T, err)
	states := map[string]engine.BreakerState{}
	for _, b := range all {
		states[b.Name] = b.State
	}
	return states
}

func (s *shop) finishOutages() {
	// By now the result has expired, but not that the call was made.
	s.must(call.Enqueue(s.Ctx, s.Client, "lost", "effect lost"))
	s.Effect("lost", engine.EffectUnknown)

	for i := range 6 {
		s.Effect(fmt.Sprint("down ", i), engine.EffectSucceeded)
	}
	s.untilMending("succeeded 3, unknown 2")
	require.Equal(s.T, engine.BreakerForced, s.breakers()[suspended.Name()])
	s.Effect("suspended", engine.EffectHeld)
	require.NoError(s.T, s.Client.CloseBreaker(s.Ctx, suspended.Name(), "", engine.Reason("it is back")))
	s.Effect("suspended", engine.EffectSucceeded)

	s.plan("waits its turn", checkpoint.Completed)
	s.Until("the Check has settled the step that the crash cut off", func() bool {
		s.must(testenv.Trusting(s.Client).Run(s.Ctx))
		info, _ := s.Client.GetPlan(s.Ctx, "has the turn")
		return info.Status == checkpoint.Completed
	})
	results, err := inTurn.Attach(s.Client, "has the turn").Wait(s.Ctx)
	require.NoError(s.T, err)
	require.Equal(s.T, []string{"found has the turn"}, results)
}
