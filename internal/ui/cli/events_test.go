package cli

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func TestAnEventIsEmittedOnceAndWakesItsRun(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t), stdin: "\uFEFF[\r\n9007199254740993\r\n]"}
	o.Worker(func(e *engine.Engine) {
		shipping.Handle(e, func(w *engine.Context, _ json.RawMessage) (json.RawMessage, error) {
			return engine.NewEvent[json.RawMessage]("price").Await(w, "sku")
		})
	})
	o.ok("runs", "start", "shipping", "--id", "r", "--input", "1")
	o.Run("r", engine.RunWaiting)
	require.Contains(t, o.fails("events", "show", "price", "sku"), "awaited by 1 run")
	require.Contains(t, o.ok("runs", "show", "r"), "towpath events emit price sku --value JSON")

	require.Equal(t, "Event price[sku] was emitted.\n", o.ok("events", "emit", "price", "sku", "--value", "-"))
	require.False(t, decode[emitted](t, o.ok("events", "emit", "price", "sku", "--value", "-", "--json")).Emitted)
	require.Contains(t, o.fails("events", "emit", "price", "sku", "--value", "1"), "another value")
	require.Equal(t, "[9007199254740993]", string(o.Run("r", engine.RunCompleted).Output))
	require.Contains(t, o.ok("events", "show", "price", "sku"), "\nValue\n[9007199254740993]\n")
	require.Len(t, decode[[]inspect.EventInfo](t, o.ok("events", "list", "--json", "--key-prefix", "s")), 1)
	require.Equal(t, "[]\n", o.ok("events", "list", "--json", "--tenant", "acme"))
}
