package formats

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// From format 2: callbacks, signals that are set aside, OrStart, Reuse, labels, erasure and compact markers.
var (
	entity   = engine.NewWorkflow[string, string]("entity")
	fleeting = engine.NewWorkflow[string, string]("fleeting", engine.Retention(time.Second))
	marked   = engine.NewEffect[string, string]("marked", engine.Retention(time.Second))
	approval = engine.NewCallback[string]("approval")
	token    = engine.NewState[string]("token")
	weighed  = engine.NewSignal[int]("weighed")
	edited   = engine.NewSignal[string]("edited")
)

func (s *shop) handleEntities(e *engine.Engine) {
	entity.Handle(e, s.entity)
	fleeting.Handle(e, func(w *engine.Context, _ string) (string, error) {
		return engine.Step(w, "key", func(ctx context.Context) (string, error) { return engine.IdempotencyKey(ctx), nil })
	})
	marked.Handle(e, s.do)
}

func (s *shop) entity(w *engine.Context, name string) (string, error) {
	switch name {
	case "collecting":
		edits, err := edited.Collect(w, engine.Batch{Max: 3})
		return strings.Join(edits, ", "), err
	case "ticket open", "ticket answered", "ticket timed out":
		ticket, err := approval.Open(w)
		if err == nil {
			err = token.Set(w, ticket.Token())
		}
		if err != nil {
			return "", err
		}
		var opts []engine.WaitOption
		if name == "ticket timed out" {
			opts = append(opts, engine.Timeout(0))
		}
		answer, err := ticket.Wait(w, opts...)
		if errors.Is(err, engine.ErrTimeout) {
			answer = "no answer"
		} else if err != nil {
			return "", err
		}
		_, err = shipped.Receive(w)
		return answer, err
	case "set aside":
		grams, err := weighed.Receive(w)
		return strconv.Itoa(grams), err
	case "labelled":
		if err := engine.SetLabels(w, engine.Labels{"stage": "charged"}); err != nil {
			return "", err
		}
	case "one edit":
		edit, err := edited.Receive(w)
		if err == nil && edit == "first" {
			_, err = shipped.Receive(w)
		}
		return edit, err
	}
	return call.Call(w, "charge", "charge of "+name)
}

func (s *shop) tokenOf(run string) (t string) {
	s.Until(run+" has a ticket", func() bool {
		t, _ = token.Get(s.Ctx, s.Client, run)
		return t != ""
	})
	return t
}

func (s *shop) makeEntities() {
	for _, id := range []string{"ticket open", "ticket answered", "ticket timed out", "labelled", "erased", "reused"} {
		s.must(entity.Start(s.Ctx, s.Client, id, id, engine.Labels{"customer": id}))
	}
	require.NoError(s.T, approval.Answer(s.Ctx, s.Client, s.tokenOf("ticket answered"), "yes"))
	s.untilRecorded("ticket answered", "signal", "shipped")
	s.untilRecorded("ticket timed out", "signal", "shipped")
	s.tokenOf("ticket open")
	for _, id := range []string{"labelled", "erased", "reused"} {
		s.Run(id, engine.RunCompleted)
	}
	require.NoError(s.T, s.Client.EraseRun(s.Ctx, "erased"))
	s.must(entity.Start(s.Ctx, s.Client, "reused", "reused again", engine.Reuse))
	s.Run("reused", engine.RunCompleted)

	s.Exec(`SELECT towpath.start_workflow('entity', 'set aside', '"set aside"'), towpath.send_signal('set aside', 'weighed', '"heavy"')`)
	s.Until("the signal is set aside", s.isSetAside)

	// The second value of "succeeded" is for the run after this one.
	for _, edit := range []string{"first", "second"} {
		require.NoError(s.T, edited.Send(s.Ctx, s.Client, "collecting", edit, entity.OrStart("collecting"), engine.DuplicateKey(edit)))
		require.NoError(s.T, edited.Send(s.Ctx, s.Client, "succeeded", edit, entity.OrStart("one edit")))
	}
	s.untilRecorded("succeeded", "signal", "shipped")
	for _, id := range []string{"ticket open", "ticket answered", "ticket timed out", "collecting", "succeeded", "set aside"} {
		s.Run(id, engine.RunWaiting)
	}

	s.must(marked.Enqueue(s.Ctx, s.Client, "marker", "marker"))
	s.Effect("marker", engine.EffectSucceeded)
	s.Exec(noteSQL, "the fleeting run", s.runFleeting())
	s.Until("retention has left only a marker", func() bool {
		s.must(s.Client.CleanUp(s.Ctx))
		return testenv.Value[bool](s.Env, `
			SELECT input IS NULL AND NOT EXISTS (SELECT FROM towpath.runs WHERE id = 'fleeting') FROM towpath.effects WHERE id = 'marker'`)
	})
}

func (s *shop) isSetAside() bool {
	return testenv.Value[bool](s.Env, `SELECT EXISTS (SELECT FROM towpath.history WHERE run_id = 'set aside' AND status = 'set_aside')`)
}

// runFleeting returns the key of the run's step.
func (s *shop) runFleeting() string {
	run, err := fleeting.Start(s.Ctx, s.Client, "fleeting", "")
	require.NoError(s.T, err)
	key, err := run.Wait(s.Ctx)
	require.NoError(s.T, err)
	return key
}

func (s *shop) output(run string) (text string) {
	s.T.Helper()
	require.NoError(s.T, json.Unmarshal(s.Run(run, engine.RunCompleted).Output, &text))
	return text
}

func (s *shop) finishEntities() {
	require.NoError(s.T, approval.Answer(s.Ctx, s.Client, s.tokenOf("ticket open"), "at last"))
	require.NoError(s.T, approval.Answer(s.Ctx, s.Client, s.tokenOf("ticket answered"), "yes"))
	require.ErrorIs(s.T, approval.Answer(s.Ctx, s.Client, s.tokenOf("ticket answered"), "no"), engine.ErrConflict)
	require.ErrorIs(s.T, approval.Answer(s.Ctx, s.Client, s.tokenOf("ticket timed out"), "late"), engine.ErrConflict)
	for id, want := range map[string]string{"ticket open": "at last", "ticket answered": "yes", "ticket timed out": "no answer"} {
		require.NoError(s.T, shipped.Send(s.Ctx, s.Client, id, "shipped"))
		require.Equal(s.T, want, s.output(id))
	}

	require.NoError(s.T, weighed.Send(s.Ctx, s.Client, "set aside", 250))
	require.Equal(s.T, "250", s.output("set aside"))
	require.True(s.T, s.isSetAside())

	for _, edit := range []string{"second", "third"} {
		require.NoError(s.T, edited.Send(s.Ctx, s.Client, "collecting", edit, entity.OrStart("collecting"), engine.DuplicateKey(edit)))
	}
	require.Equal(s.T, "first, second, third", s.output("collecting"))
	require.NoError(s.T, shipped.Send(s.Ctx, s.Client, "succeeded", "shipped"))
	s.Until("the next run has the second value", func() bool { return s.output("succeeded") == "second" })

	runs, _, err := s.Client.ListRuns(s.Ctx, engine.RunFilter{Labels: engine.Labels{"customer": "labelled", "stage": "charged"}})
	require.NoError(s.T, err)
	require.Len(s.T, runs, 1)
	effects, _, err := s.Client.ListEffects(s.Ctx, engine.EffectFilter{Labels: runs[0].Labels})
	require.NoError(s.T, err)
	require.Len(s.T, effects, 1)
	require.NotZero(s.T, s.Run("erased", engine.RunCompleted).ErasedAt)
	require.Equal(s.T, "charge of reused again done", s.output("reused"))
	require.Equal(s.T, "charge of reused done", s.output(testenv.Value[string](s.Env, `SELECT id FROM towpath.runs WHERE id LIKE 'reused~%'`)))

	again, err := marked.Enqueue(s.Ctx, s.Client, "marker", "marker")
	require.NoError(s.T, err)
	require.False(s.T, again.Created())
	require.NotEqual(s.T, testenv.Value[string](s.Env, `SELECT key FROM public.calls WHERE name = 'the fleeting run'`), s.runFleeting())
}
