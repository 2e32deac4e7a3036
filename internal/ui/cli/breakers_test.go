package cli

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestAnOperatorOpensAndClosesABreakerAndTriesAnEffectNow(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	var calls atomic.Int32
	o.Worker(func(e *engine.Engine) {
		charge.Handle(e, func(_ context.Context, in json.RawMessage) (json.RawMessage, error) {
			if calls.Add(1) == 1 {
				return nil, engine.RetryAfter(errors.New("busy"), time.Hour)
			}
			return in, nil
		})
	})
	require.Contains(t, o.ok("breakers", "list"), "Every breaker is closed")
	require.Regexp(t, `charge +\S* +forced +0 .* on-call +maintenance`, o.ok("breakers", "open", "charge", "--actor", "on-call", "--reason", "maintenance"))
	o.ok("effects", "enqueue", "charge", "--id", "a", "--input", "1")
	o.Effect("a", engine.EffectHeld)
	require.Equal(t, 1, decode[[]engine.BreakerInfo](t, o.ok("breakers", "list", "--json"))[0].Waiting)
	require.Empty(t, decode[[]engine.BreakerInfo](t, o.ok("breakers", "list", "--json", "--tenant", "acme")))
	report, _ := o.run(1, "doctor")
	require.Contains(t, report, `an operator has opened 1 circuit breaker; that of "charge"`)
	require.Contains(t, o.fails("effects", "try-now", "a"), "circuit breaker")
	require.Contains(t, o.fails("breakers", "open", "chrage"), "check the name")
	require.Contains(t, o.fails("breakers", "open", "charge", "--key", "k"), "has no PerKey")
	require.Zero(t, calls.Load())

	require.Contains(t, o.ok("breakers", "close", "charge"), "is closed")
	o.Effect("a", engine.EffectRetrying)
	o.ok("effects", "try-now", "--effect", "charge", "--yes", "--reason", "it is back")
	require.Equal(t, 2, o.Effect("a", engine.EffectSucceeded).Attempts)
	require.Regexp(t, `try.now .*it is back`, o.ok("effects", "show", "a"))
}
