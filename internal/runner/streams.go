package runner

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/streams"
)

// All that an attempt has written to streams is stored before its outcome is.

func (h *runHost) stepWriter(ctx context.Context, s replay.StepAttempt) *streams.Writer {
	return h.runner.Streams.Writer(ctx, streams.Attempt{
		Run: h.pk, Kind: replay.KindStep, Number: s.Attempt, Ref: h.activation.LastSeq(), Epoch: h.claim().Epoch, Generation: h.activation.Run.Generation, Key: s.Key,
	})
}

// closeStepWriter fails a step whose chunks would not fit, and withdraws those of one that has failed. Its error is the host's.
func closeStepWriter(ctx context.Context, giveUp func(), w *streams.Writer, abandon <-chan struct{}, result *replay.StepResult) error {
	if w.Used() {
		go func() {
			select {
			case <-abandon:
				giveUp()
			case <-ctx.Done():
			}
		}()
	}
	err := w.Close(ctx)
	if err != nil && result.Tx != nil {
		result.Tx.Release()
		result.Tx = nil
	}
	switch {
	case errors.Is(err, fault.TooLarge):
		result.Err = retry.Mark(err, retry.Permanent, 0)
	case err != nil:
		return fmt.Errorf("store a step's chunks: %w", err)
	}
	if result.Err != nil {
		return w.Withdraw(ctx)
	}
	return nil
}

// callWriter lets an attempt of an effect or a plan write to the streams of the run that waits for it. Call flush before
// its outcome is saved. That outcome stands whatever becomes of the chunks, so if only some were stored, all are withdrawn.
func (r *Runner) callWriter(untilStop context.Context, call *attempt.Call, by streams.Attempt) (flush func()) {
	if by.Run == 0 {
		return func() {}
	}
	w := r.Streams.Writer(untilStop, by)
	call.Streams = w
	return func() {
		if !w.Used() {
			_ = w.Close(untilStop) // with nothing to store it cannot fail
			return
		}
		ctx, cancel := context.WithTimeout(untilStop, attempt.ReportTime)
		defer cancel()
		if err := w.Close(ctx); err != nil && !errors.Is(err, streams.ErrStale) {
			r.Log.Warn("an attempt's chunks could not all be stored, so they are withdrawn", zap.String("tenant", call.Tenant),
				zap.String("run", call.RunID), zap.Error(err))
		}
	}
}
