package engine_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// inSDK stands for an SDK that calls back on a goroutine of its own. It never returns if that is unwound.
func inSDK(callback func() (string, error)) (reply string, err error) {
	returned := make(chan struct{})
	go func() {
		reply, err = callback()
		close(returned)
	}()
	<-returned
	return reply, err
}

func askModel(w *engine.Context, model func(context.Context) (string, error)) (string, error) {
	return inSDK(func() (string, error) {
		step, err := engine.BeginStep[string](w, "model")
		if err != nil {
			return "", err
		}
		if step.Done() {
			return step.Value(), nil
		}
		reply, err := model(step.Context())
		if err != nil {
			return "", step.Fail(err)
		}
		return reply, step.Complete(reply)
	})
}

func TestStepsThatAnSDKDrivesAreRecordedAndReplayed(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (said string, _ error) {
		for _, word := range []string{"one", "", "three"} {
			reply, err := askModel(w, func(ctx context.Context) (string, error) {
				if f.note("model " + word); word == "" {
					return "", errors.New("overloaded")
				}
				return word, tokens.Write(ctx, word)
			})
			said += reply + ":" + fate(err) + " "
		}
		_, err := flowSignal.Receive(w)
		return said, err
	}
	f.deploy(body)
	f.park("r")
	f.deploy(body)
	f.send("r", "")
	f.requireResult("r", "one:ok :overloaded three:ok ")
	require.Equal(t, []string{"model one", "model ", "model three"}, f.notes())
	require.Equal(t, []string{"model 1 one", "model#2 1 three"}, f.chunks("r"))
}

func TestAStepThatIsLeftOpenFailsSoThatReplayGivesNoCallAnothersResult(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		first, firstErr := engine.BeginStep[string](w, "model")
		reply, err := askModel(w, func(context.Context) (string, error) { return "second", nil })
		if firstErr == nil {
			firstErr = first.Complete("first")
		}
		assert.ErrorContains(t, firstErr, "went on without completing it")
		if last, err := engine.BeginStep[string](w, "last"); err == nil && !last.Done() {
			assert.NoError(t, last.Complete("once"))
			assert.ErrorIs(t, last.Complete("twice"), engine.ErrConflict)
			assert.Equal(t, "once", last.Value())
		}
		_, _ = engine.BeginStep[string](w, "before a wait")
		_, waitErr := flowSignal.Receive(w)
		_, _ = engine.BeginStep[string](w, "before the end")
		return reply, errors.Join(err, waitErr)
	}
	f.deploy(body)
	f.park("r")
	f.deploy(body)
	f.send("r", "")
	f.requireResult("r", "second")
	require.Equal(t, []string{"model failed", "model completed", "last completed", "before a wait failed", "before the end failed"}, f.events("r", "step"))
}

func TestAnOpenStepCanBeCancelledAndGivesAnErrorWhenItsWorkerStops(t *testing.T) {
	f := newFlow(t)
	think := func(w *engine.Context) (string, error) {
		reply, err := askModel(w, func(ctx context.Context) (string, error) {
			f.note("thinking")
			<-ctx.Done()
			return "", ctx.Err()
		})
		f.note(fate(err))
		return reply, err
	}
	f.deploy(stoppable(think))
	f.start("r")
	f.untilNoted("thinking")
	require.NoError(t, testenv.Interrupt(f.worker))
	f.untilNoted("the run is stopping on this worker, so nothing more is recorded: return this error")
	require.Empty(t, f.events("r", "step"))

	f.deploy(stoppable(think))
	f.Until("it thinks again", func() bool { return len(f.notes()) == 3 })
	f.send("r", "")
	f.requireResult("r", "cancelled")
}

func TestAPanicOrAMisuseAroundAnOpenStepBlocksTheRun(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, in string) (string, error) {
		if in == "inside" {
			return "", engine.Do(w, "outer", func(context.Context) error {
				_, err := engine.BeginStep[string](w, "inner")
				return err
			})
		}
		_, _ = engine.BeginStep[string](w, "model")
		panic("in the SDK")
	})
	f.start("inside")
	f.requireBlocked("inside", "was begun while its branch was in another durable call")
	f.start("panic")
	f.requireBlocked("panic", "in the SDK")
	require.Empty(t, f.events("panic", "step"))
}
