package formats

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

// Between them, the runs "veteran" and "unwinding" have recorded every kind of entry before the crash, and replay them after it.
var (
	veteran   = engine.NewWorkflow[int, string]("veteran")
	unwinding = engine.NewWorkflow[int, string]("unwinding")
	asked     = engine.NewUpdate[string, string]("asked")

	errDeclined = engine.NewError("declined", "it was declined")
)

const veteransStory = `now: true
sleep: <nil>
signal: early <nil>
timeout: true
update: question <nil> <nil>
event: <nil> emitted <nil>
select: <nil> 1 sent <nil>
timer: 1 <nil>
error: true true {"retry":false}
enqueue: <nil>
effect: charge of veteran done <nil>
child: step of a child done <nil>
plan: [planned done] <nil>
branch: step in a branch done <nil>
map: [step first item done  ] true true`

func (s *shop) veteran(w *engine.Context, _ int) (string, error) {
	var story []string
	tell := func(what string, values ...any) {
		story = append(story, strings.TrimSpace(fmt.Sprintln(append([]any{what + ":"}, values...)...)))
	}

	now := engine.Now(w)
	then, _ := engine.Step(w, "then", func(context.Context) (time.Time, error) { return now, nil })
	tell("now", now.Equal(then))
	tell("sleep", engine.Sleep(w, "blink", time.Millisecond))
	value, err := shipped.For("early").Receive(w)
	tell("signal", value, err)
	_, err = shipped.For("late").Receive(w, engine.Timeout(0))
	tell("timeout", errors.Is(err, engine.ErrTimeout))
	request, err := asked.Receive(w)
	tell("update", request.Value, err, request.Reply(w, "answer"))
	sendErr := priced.EmitFrom(w, "own", "emitted")
	value, err = priced.Await(w, "own")
	tell("event", sendErr, value, err)
	sendErr = shipped.For("own").SendFrom(w, w.RunID(), "sent")
	won, err := engine.Select(w, "either", engine.After(time.Hour), shipped.For("own").Case(&value))
	tell("select", sendErr, won, value, err)
	won, err = engine.Select(w, "timer", shipped.For("late").Case(nil), engine.After(0))
	tell("timer", won, err)

	err = engine.Do(w, "refused", func(context.Context) error {
		return engine.Permanent(errors.Join(&engine.Error{Code: "refused", Details: json.RawMessage(`{"retry":false}`)}, errDeclined))
	})
	failure, _ := errors.AsType[*engine.Error](err)
	tell("error", failure.Code == "refused", errors.Is(err, errDeclined), string(failure.Details))
	tell("enqueue", call.Send(w, "mail", "mail of veteran"))
	engine.OnFailure(w, "cleared", func(*engine.Context) error { return nil })
	value, err = call.Call(w, "charge", "charge of veteran", engine.CompensateOnFailure)
	tell("effect", value, err)
	engine.ClearCompensations(w)
	value, err = order.Child(w, "child", "of a child").Get(w)
	tell("child", value, err)
	values, err := batch.Call(w, "batch", "", []string{"planned"})
	tell("plan", values, err)
	value, err = engine.Go(w, "branch", func(w *engine.Context) (string, error) { return s.step(w, "in a branch") }).Get(w)
	tell("branch", value, err)
	values, err = engine.Map(w, "items", []string{"first item", "item failed", "item never begun"}, 1, s.step, engine.FailFast)
	items, _ := errors.AsType[*engine.MapError](err)
	tell("map", values, errors.Is(items.Errors[1], errDeclined), errors.Is(items.Errors[2], engine.ErrCancelled))

	_, err = shipped.Receive(w)
	return strings.Join(story, "\n"), errors.Join(err, stage.Set(w, "told"))
}

// unwinding is cancelled while its charge is unknown. The charge proves to have gone through, and its refund is unknown in turn.
func (s *shop) unwinding(w *engine.Context, _ int) (string, error) {
	engine.OnFailure(w, "release", func(w *engine.Context) error {
		_, err := s.step(w, "release")
		return err
	})
	charging := engine.Go(w, "charging", func(w *engine.Context) (string, error) {
		return call.Call(w, "charge", "charge, for now unknown", engine.CompensateOnFailure)
	})
	_, err := charging.Get(w)
	return "", errors.Join(err, unwinding.ContinueAsNew(w, 0))
}

func (s *shop) makeJournals() {
	s.must(veteran.Start(s.Ctx, s.Client, "veteran", 0))
	require.NoError(s.T, shipped.For("early").Send(s.Ctx, s.Client, "veteran", "early", engine.DuplicateKey("once")))
	s.must(asked.Call(s.Ctx, s.Client, "veteran", "question", engine.DuplicateKey("once")))
	s.untilRecorded("veteran", "signal", "shipped")
	require.NoError(s.T, shipped.For("late").Send(s.Ctx, s.Client, "veteran", "late"))
	s.EffectOf("veteran", engine.EffectSucceeded)
	s.Until("the veteran's mail is sent", func() bool {
		return testenv.Value[bool](s.Env, `SELECT bool_and(status = 'succeeded') FROM towpath.effects WHERE run_id = 'veteran'`)
	})
	s.Run("veteran", engine.RunWaiting)

	s.must(unwinding.Start(s.Ctx, s.Client, "unwinding", 0))
	charge := s.EffectOf("unwinding", engine.EffectUnknown).ID
	require.NoError(s.T, s.Client.CancelRun(s.Ctx, "unwinding"))
	s.untilRecorded("unwinding", "continue", "unwinding")
	s.Resolve(charge, reconcile.Succeeded, `"found"`)
	s.Effect(s.refundOf("unwinding"), engine.EffectUnknown)
	s.Run("unwinding", engine.RunWaiting)
}

func (s *shop) untilRecorded(run, kind, name string) {
	s.Until(run+" has reached "+name, func() bool {
		return testenv.Value[bool](s.Env, `
			SELECT EXISTS (SELECT FROM towpath.history WHERE run_id = $1 AND kind = $2 AND name = $3 AND seq IS NOT NULL)`, run, kind, name)
	})
}

func (s *shop) refundOf(run string) (id string) {
	s.Until(run+" has a refund", func() bool {
		id = testenv.Value[string](s.Env, `
			SELECT coalesce(min(id), '') FROM towpath.effects WHERE compensates IN (SELECT id FROM towpath.effects WHERE run_id = $1)`, run)
		return id != ""
	})
	return id
}

func (s *shop) finishJournals() {
	const entriesSQL = `SELECT count(*) FROM towpath.history WHERE run_id = $1 AND seq IS NOT NULL`
	veterans, unwindings := testenv.Value[int](s.Env, entriesSQL, "veteran"), testenv.Value[int](s.Env, entriesSQL, "unwinding")

	answer, err := asked.Call(s.Ctx, s.Client, "veteran", "question", engine.DuplicateKey("once"))
	require.NoError(s.T, err)
	require.Equal(s.T, "answer", answer)
	require.NoError(s.T, shipped.Send(s.Ctx, s.Client, "veteran", "shipped"))
	var story string
	require.NoError(s.T, json.Unmarshal(s.Run("veteran", engine.RunCompleted).Output, &story))
	require.Equal(s.T, veteransStory, story)
	require.Equal(s.T, veterans+2, testenv.Value[int](s.Env, entriesSQL, "veteran"), "only the signal and the state are new")

	s.Resolve(s.refundOf("unwinding"), reconcile.Succeeded, "")
	require.Empty(s.T, s.Run("unwinding", engine.RunCancelled).Note)
	require.Equal(s.T, "undo charge, step step", testenv.Value[string](s.Env, `
		SELECT string_agg(kind || ' ' || name, ', ' ORDER BY seq) FROM (`+strings.Replace(entriesSQL, "count(*)", "*", 1)+` ORDER BY seq OFFSET $2) new
		WHERE status <> 'started'`, "unwinding", unwindings))
}
