package runner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/store/streams"
	"github.com/towpath-dev/towpath/internal/telemetry"
)

// runHost is replay's host in a worker: Postgres, under the claim on one run.
type runHost struct {
	runner     *Runner
	pk         int64
	activation *replay.Activation
	progress   lease.Progress
	queue      string

	largest atomic.Int64 // bytes in one result of this run
	results *resultSizes // of its workflow

	pieces     runs.Pieces
	precedents runs.Precedents
	underWay   underWay

	readUnder atomic.Int64 // the server's token before the first look under this claim

	mu         sync.Mutex
	held       lease.Claim
	heldSince  time.Time
	clock      pg.Clock
	progressed func()
}

// hold has the host work under a claim, since which some rows were read. It calls progressed whenever it has stored a row.
func (h *runHost) hold(claimed *runs.Claimed, read []replay.Entry, progressed func()) {
	if len(read) > 0 {
		h.progress.Note(read[len(read)-1].Seq, claimed.Clock.Now())
	}
	for i := range read {
		h.noteResult(read[i].Output)
	}
	h.readUnder.Store(0)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held, h.clock, h.progressed = claimed.Claim, claimed.Clock, progressed
	h.held.Progress, h.heldSince = &h.progress, time.Now()
}

func (h *runHost) heldFor() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.heldSince)
}

func (h *runHost) noteResult(output []byte) {
	if size := int64(len(output)); size > h.largest.Load() {
		h.largest.Store(size)
		h.results.raise(len(output))
	}
}

func (h *runHost) claim() lease.Claim {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.held
}

func (h *runHost) setClock(clock pg.Clock) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clock = clock
}

func (h *runHost) key() runs.Key {
	return runs.Key{Tenant: h.activation.Run.Tenant, ID: h.activation.Run.ID}
}

// Now implements replay.Host.
func (h *runHost) Now() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.clock.Now()
}

// Commit implements replay.Host.
func (h *runHost) Commit(ctx context.Context, w *replay.Write) (err error) {
	write := &runs.Write{Claim: h.claim(), Entry: w.Row, DueIn: w.DueIn, Consume: w.Consume}
	if w.Row.Done() && w.Row.Kind != replay.KindStep {
		write.ReadUnder = h.readUnder.Load()
	}
	h.noteResult(w.Row.Output)
	var clock pg.Clock
	switch tx, inTx := w.Tx.(*stepTx); {
	case inTx:
		clock, err = tx.commit(ctx, write)
	case w.Command != nil:
		clock, err = h.commitCommand(ctx, write, w)
	case w.Row.Origin != "" && w.Row.Status == replay.Completed:
		clock, err = h.runner.Runs.Transact(ctx, write, func(ctx context.Context, tx *pg.Tx, row *replay.Entry) error {
			return runs.CopyChunks(ctx, tx, h.pk, h.activation.Run.Generation, row.Key)
		})
	default:
		clock, err = h.runner.Runs.Append(ctx, write)
	}
	if err != nil || w.Outdated || write.Entry.Status == "" {
		return err
	}
	w.Row = write.Entry
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clock = clock
	h.progressed()
	return nil
}

// News implements replay.Host.
func (h *runHost) News(ctx context.Context) ([]string, error) {
	topics, clock, err := h.runner.Runs.News(ctx, h.pk)
	if err == nil {
		h.setClock(clock)
	}
	return topics, err
}

// Journal implements replay.Host.
func (h *runHost) Journal(ctx context.Context) ([]replay.Entry, error) {
	return h.runner.Runs.Journal(ctx, h.pk, h.activation.Run.JournalFrom)
}

// Precedent implements replay.Host.
func (h *runHost) Precedent(ctx context.Context, key replay.Key, name string) (replay.Entry, error) {
	h.readUnder.CompareAndSwap(0, h.runner.witness.currentToken())
	return h.precedents.Find(ctx, h.runner.DB, h.pk, h.activation.Run.Generation, key, name)
}

// RunStep implements replay.Host.
func (h *runHost) RunStep(ctx context.Context, s replay.StepAttempt) (result replay.StepResult, err error) {
	storing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer h.beginStep(&s)()
	writer := h.stepWriter(storing, s)
	if s.InTx {
		result, err = h.runInTx(ctx, s, writer)
	} else {
		result.Output, _, result.Err = h.invokeStep(ctx, s, writer)
	}
	if err == nil {
		err = closeStepWriter(storing, stop, writer, s.Abandon, &result)
	}
	result.Jitter = rand.Float64()
	return result, err
}

// invokeStep calls a step's function. If that outlives its timeout, late delivers its end.
func (h *runHost) invokeStep(ctx context.Context, s replay.StepAttempt, writer *streams.Writer) (output []byte, late <-chan attempt.Result[[]byte], err error) {
	run, key := &h.activation.Run, s.Key
	call := &attempt.Call{
		Info: attempt.Info{Tenant: run.Tenant, RunID: run.ID, Attempt: s.Attempt, Headers: h.activation.Headers()},
		Key:  func() string { return "tp_" + run.Identify(key) }, Streams: writer,
	}
	ctx, span := h.runner.beginCall(ctx, telemetry.Step, run.Workflow, key.Name, call)
	defer func() { span.End(outcomeOf(err), err) }()
	r, late := attempt.Invoke(ctx, time.Now().Add(s.Timeout), s.Abandon, s.Run)
	switch {
	case late != nil:
		return nil, late, fault.New(fault.Timeout, "step %q timed out after %s, and ignores its context", key.Name, s.Timeout)
	case r.Err != nil && r.TimedOut:
		return nil, nil, fmt.Errorf("%w: %w", fault.New(fault.Timeout, "step %q timed out after %s", key.Name, s.Timeout), r.Err)
	}
	return r.Value, nil, r.Err
}
