package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

var sharedInvoice = engine.NewEffect[string, string]("invoice")

// newInvoicing has each run call one invoice, with what follows a space in its id as the input, and then end as a signal says.
func newInvoicing(t *testing.T) (*flow, *testenv.Provider) {
	f := newFlow(t)
	provider := f.Provider()
	f.Worker(func(e *engine.Engine) { sharedInvoice.Handle(e, provider.Execute).Compensate(provider.Undo) })
	f.deploy(func(w *engine.Context, in string) (string, error) {
		_, amount, _ := strings.Cut(in, " ")
		paid, err := sharedInvoice.Call(w, "pay", amount, engine.EffectID("invoice-42"), engine.CompensateOnFailure)
		if err != nil {
			return "", err
		}
		if end, err := flowSignal.Receive(w); end == "fail" || err != nil {
			return "", errors.Join(errors.New(end), err)
		}
		return paid, nil
	})
	return f, provider
}

func (f *flow) untilCalling(ids ...string) {
	for _, id := range ids {
		f.Run(id, engine.RunWaiting)
	}
}

func TestRunsThatCallOneEffectIDShareOneCallThroughAQuarantine(t *testing.T) {
	f, provider := newInvoicing(t)
	f.start("a")
	call := provider.Next()
	require.Equal(t, "invoice-42", call.EffectID)
	f.start("b")
	f.untilCalling("a", "b")
	call.Fail(testenv.ErrNoAnswer)
	f.Resolve("invoice-42", reconcile.Succeeded, `"paid"`)
	f.start("c")
	for _, id := range []string{"a", "b", "c"} {
		f.send(id, "")
		f.requireResult(id, "paid")
	}
	f.start("d 99")
	_, err := f.wait("d 99")
	require.ErrorIs(t, err, engine.ErrConflict)
	provider.NoMore()
}

func TestOnlyTheLastRunThatWantsASharedEffectWithdrawsIt(t *testing.T) {
	f, provider := newInvoicing(t)
	require.NoError(t, f.Client.PauseQueue(f.Ctx, "effects"))
	for _, id := range []string{"a", "b", "c"} {
		f.start(id)
		f.untilCalling(id)
	}
	require.NoError(t, f.Client.CancelRun(f.Ctx, "a"))
	_, err := f.wait("a")
	require.ErrorIs(t, err, engine.ErrCancelled)
	require.ErrorIs(t, err, engine.ErrUnknown, "the call may yet be made")
	require.NoError(t, f.Client.TerminateRun(f.Ctx, "b"))
	f.Effect("invoice-42", engine.EffectPending)
	require.ErrorContains(t, f.Client.EraseRun(f.Ctx, "a"), "cannot be erased yet")
	require.NoError(t, f.Client.TerminateRun(f.Ctx, "c"))
	f.Effect("invoice-42", engine.EffectCancelled)
	require.Zero(t, provider.Waiting())

	// It was never sent, so a later run can still have it made.
	require.NoError(t, f.Client.ResumeQueue(f.Ctx, "effects"))
	f.start("d")
	provider.Next().Succeed("paid")
	f.send("d", "")
	f.requireResult("d", "paid")
}

func TestASharedEffectThatStreamsOutlastsTheRunThatMadeIt(t *testing.T) {
	f := newFlow(t)
	ask, goOn := engine.NewEffect[string, string]("ask"), make(chan struct{})
	f.Worker(func(e *engine.Engine) {
		ask.Handle(e, func(ctx context.Context, _ string) (_ string, err error) {
			err = tokens.Write(ctx, "first")
			<-goOn
			for i := 0; i < 25_000 && err == nil; i++ { // more than it buffers
				err = tokens.Write(ctx, "more")
			}
			return "all", err
		})
		f.handlers(func(w *engine.Context, _ string) (string, error) {
			return ask.Call(w, "ask", "", engine.EffectID("shared"))
		})(e)
	})
	f.start("a")
	f.untilWritten("a", 1)
	f.start("b")
	f.untilCalling("b")
	require.NoError(t, f.Client.TerminateRun(f.Ctx, "a"))
	close(goOn)
	f.requireResult("b", "all")
}

func TestOnlyTheLastRunThatWantsASharedEffectUndoesIt(t *testing.T) {
	f, provider := newInvoicing(t)
	f.start("a")
	provider.Next().Succeed("paid")
	f.park("b")
	f.send("a", "fail")
	f.Run("a", engine.RunFailed)
	provider.NoMore()

	f.send("b", "fail")
	refund := provider.Next()
	f.Run("b", engine.RunWaiting)
	refund.Succeed("")
	f.Run("b", engine.RunFailed)
	f.start("c")
	_, err := f.wait("c")
	require.ErrorContains(t, err, "has been undone since")
}

func TestARunNeverUndoesAnEffectThatTheApplicationEnqueued(t *testing.T) {
	f, provider := newInvoicing(t)
	_, err := sharedInvoice.Enqueue(f.Ctx, f.Client, "invoice-42", "")
	require.NoError(t, err)
	call := provider.Next()
	f.start("a")
	f.untilCalling("a")
	call.Succeed("paid")
	f.send("a", "fail")
	f.Run("a", engine.RunFailed)
	provider.NoMore()
}
