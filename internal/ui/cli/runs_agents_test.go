package cli

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func TestARunIsShownInMidStepAndIsTailedAndForked(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	chat, pay, words := engine.NewWorkflow[int, int]("chat"), engine.NewEffect[int, int]("pay"), engine.NewStream[string]("words")
	var paid atomic.Int64
	goOn := make(chan struct{})
	o.Worker(func(e *engine.Engine) {
		pay.Handle(e, func(context.Context, int) (int, error) { return int(paid.Add(1)), nil })
		chat.Handle(e, func(w *engine.Context, in int) (int, error) {
			err := engine.Do(w, "speak", func(ctx context.Context) error {
				if engine.Info(ctx).Attempt == 1 {
					return errors.Join(words.Write(ctx, "no"), errors.New("again"))
				}
				select {
				case <-goOn:
				case <-ctx.Done():
				}
				return errors.Join(words.Write(ctx, "one\x1b[2J,\n"), words.Write(ctx, "two"))
			}, testenv.QuickRetry)
			if err != nil {
				return 0, err
			}
			return pay.Call(w, "charge", in)
		})
	})
	o.ok("runs", "start", "chat", "--id", "r", "--input", "1")
	o.Until("the step shows", func() bool {
		return strings.Contains(o.ok("runs", "show", "r"), `step "speak", whose attempt 2 is running on worker`)
	})
	close(goOn)
	require.Equal(t, "no\n[withdrawn: all that attempt 1 of speak wrote]\none\\x1b[2J,\ntwo\n", o.ok("runs", "tail", "r"))
	require.JSONEq(t, `{"offset": 4, "value": "two", "step": "speak", "attempt": 2}`, o.ok("runs", "tail", "r", "words", "--after", "3", "--json"))
	require.Contains(t, o.fails("runs", "tail", "r", "words", "--tenant", "acme"), "not found")

	require.Regexp(t, `\n3 .* effect +charge`, o.ok("runs", "show", "r"))
	preview := decode[inspect.ForkPreview](t, o.ok("runs", "fork", "r", "b", "--at", "3", "--dry-run", "--json"))
	require.Equal(t, []inspect.ForkEntries{{Kind: "step", Name: "speak", Count: 1}}, preview.Inherited)
	require.Equal(t, []inspect.ForkEntries{{Kind: "effect", Name: "charge", Count: 1, Call: "pay"}}, preview.Reused)
	require.Contains(t, o.fails("runs", "show", "b"), "not found")
	require.Contains(t, o.fails("runs", "fork", "r", "b", "--at", "99"), "has no row 99")
	require.Regexp(t, `(?s)reuses +effect +charge.*b was forked, and is completed`, o.ok("runs", "fork", "r", "b", "--at", "3", "--wait"))
	require.EqualValues(t, 1, paid.Load())
	require.Regexp(t, `does again +effect +charge`, o.ok("runs", "fork", "b", "c", "--at", "3", "--call-again", "pay", "--wait"))
	require.EqualValues(t, 2, paid.Load())
	require.Regexp(t, `Forked from +b`, o.ok("runs", "show", "c"))
}
