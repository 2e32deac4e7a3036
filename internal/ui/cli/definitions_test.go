package cli

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

type (
	cartLine struct {
		Cents int `json:"cents"`
	}
	cart struct {
		Lines []cartLine `json:"lines"`
	}
)

// withCarts has a run "r" that waits for a signal, and an unknown effect "e". All of their values are carts.
func withCarts(t *testing.T, signal string) (operator, *engine.Engine) {
	t.Helper()
	o, order, bill := operator{Env: testenv.New(t)}, engine.NewWorkflow[cart, cart]("order"), engine.NewEffect[cart, cart]("bill")
	worker := o.Worker(func(e *engine.Engine) {
		order.Handle(e, func(w *engine.Context, _ cart) (cart, error) { return engine.NewSignal[cart](signal).Receive(w) })
		bill.Handle(e, func(context.Context, cart) (cart, error) { return cart{}, testenv.ErrNoAnswer })
	})
	o.ok("runs", "start", "order", "--id", "r", "--input", "{}")
	o.ok("effects", "enqueue", "bill", "--id", "e", "--input", `{"lines": [], "new": 1}`)
	o.Run("r", engine.RunWaiting)
	o.Effect("e", engine.EffectUnknown)
	return o, worker
}

func TestDefinitionsPrintsShapesAndCommandsHoldValuesToThem(t *testing.T) {
	t.Parallel()
	o, _ := withCarts(t, "amended")
	all := decode[[]definitions.Published](t, o.ok("definitions", "--json"))
	require.Len(t, all, 3)
	require.Equal(t, "order amended bill", all[0].Name+" "+all[1].Name+" "+all[2].Name)
	require.JSONEq(t, `{"type": "object", "required": ["lines"], "properties": {"lines": {"type": ["array", "null"], "items":
		{"type": "object", "required": ["cents"], "properties": {"cents": {"type": "integer"}}}}}}`, string(all[1].Input))
	require.Regexp(t, `(?s)^Name +order\nKind +workflow\n.*Result\n.*Name +amended\nKind +signal\nWorkflow +order\n`, o.ok("definitions", "order"))
	require.Contains(t, o.fails("definitions", "ordr"), `no worker has ever handled "ordr"`)

	const slip = `{"lines": [{"cent": 5}]}`
	for _, command := range [][]string{
		{"runs", "start", "order", "--input", slip},
		{"runs", "signal", "r", "amended", "--value", slip},
		{"effects", "enqueue", "bill", "--input", slip},
		{"schedules", "set", "s", "--workflow", "order", "--every", "1h", "--input", slip},
		resolving("e", "--as", "succeeded", "--result", slip),
	} {
		require.Contains(t, o.fails(command...), `its part "lines[0]" has the unknown key "cent" and lacks "cents"`)
	}
	o.Effect("e", engine.EffectUnknown)
}

func TestDoctorFindsSignalsThatNothingReceives(t *testing.T) {
	t.Parallel()
	o, old := withCarts(t, "amended")
	doctor := func() string {
		o.Idle()
		o.Run("r", engine.RunWaiting)
		stdout, _ := o.run(1, "doctor")
		return stdout
	}
	require.NotContains(t, doctor(), "signal named")
	o.Exec(`SELECT towpath.send_signal('r', 'amended', '{"lines": [{"cent": 5}]}')`)
	require.Contains(t, doctor(), `1 signal named "amended", which runs of "order" have set aside`)
	o.ok("runs", "signal", "r", "amnded", "--value", "{}")
	require.Contains(t, doctor(), `1 signal named "amnded", which no run of "order" receives`)

	require.NoError(t, old.Stop(o.Ctx))
	o.Worker(func(e *engine.Engine) {
		engine.NewWorkflow[cart, cart]("order").Handle(e, func(w *engine.Context, _ cart) (cart, error) {
			return engine.NewSignal[cart]("changed").Receive(w)
		})
	})
	o.ok("runs", "signal", "r", "amended", "--value", "{}")
	require.Contains(t, doctor(), `1 signal named "amended", which no run of "order" receives`)
}
