package checkpoint_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
)

func TestAStepThatIsKnownToHaveSucceededIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	for name, second := range map[string]error{"refused": engine.NotApplied(errors.New("no")), "failed": engine.Permanent(errors.New("no"))} {
		t.Run("its answer comes during a later attempt that is "+name, func(t *testing.T) {
			t.Parallel()
			store, frozen, next := newMemory(), newBatch("a"), newBatch("a")
			began, thaw, done := make(chan struct{}), make(chan struct{}), make(chan error)
			frozen.Execute = func(context.Context, checkpoint.Step[string]) (string, error) {
				close(began)
				<-thaw
				return "late", nil
			}
			go func() {
				_, _, err := frozen.Run(t.Context(), store)
				done <- err
			}()
			<-began
			next.run(t, store, checkpoint.Unknown)
			_, err := checkpoint.Resolve(t.Context(), store, next.Key, checkpoint.Finding{Outcome: checkpoint.NotApplied})
			require.NoError(t, err)
			store.pass(time.Hour)

			next.Execute = func(context.Context, checkpoint.Step[string]) (string, error) {
				close(thaw)
				return "", errors.Join(second, <-done)
			}
			_, _, err = next.Run(t.Context(), store)
			require.NoError(t, err)
			store.pass(time.Hour)
			newBatch("a").run(t, store, checkpoint.Completed, "late")
		})
	}

	t.Run("evidence comes while its retry waits", func(t *testing.T) {
		t.Parallel()
		store, b := newMemory(), newBatch("a")
		found := checkpoint.Finding{Outcome: checkpoint.Succeeded, Result: []byte(`"found"`)}
		_, err := checkpoint.Resolve(t.Context(), store, b.Key, found)
		require.ErrorIs(t, err, engine.ErrConflict, "no step has begun")
		b.Execute = func(context.Context, checkpoint.Step[string]) (string, error) {
			return "", engine.NotApplied(errors.New("no"))
		}
		b.run(t, store, checkpoint.Pending)
		_, err = checkpoint.Resolve(t.Context(), store, b.Key, found)
		require.NoError(t, err)
		_, err = checkpoint.Resolve(t.Context(), store, b.Key, found)
		require.ErrorIs(t, err, engine.ErrConflict)
		b.run(t, store, checkpoint.Completed, "found")
	})
}
