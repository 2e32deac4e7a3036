package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

// Outlook is what would become of a run under some code.
type Outlook int

// The outlooks.
const (
	GoesOn Outlook = iota
	Blocks
	WaitsForEver
	Unchecked // new work must be done before the rest of its journal can be reached
)

// Forecast is the result of a check.
type Forecast struct {
	Outlook Outlook
	Why     string
	// HidesSideEffect says that an unchecked part of the journal has an effect, a plan or a child.
	HidesSideEffect bool
	// Err is set if the check itself failed.
	Err error

	needsResult bool // it was stopped by new work that only reads
}

// LookFunc is [Host.Look].
type LookFunc func(context.Context, Subject) (Found, error)

// Check replays a journal until every branch has ended or would begin new work. It runs no step, and stores nothing.
// Of cfg it reads the run, the workflow and the limits. With look, the run also takes in what has come for it.
func Check(ctx context.Context, cfg Config, rows []Entry, look LookFunc) Forecast {
	cfg.Run.Cancelled, cfg.Run.Deadline = false, time.Time{}
	cfg.Host, cfg.Log = &readOnly{look: look}, zap.NewNop()
	cfg.Parked, cfg.Untouched, cfg.Interruptions, cfg.Yield = true, false, 0, nil
	a := New(cfg, rows)
	a.draining, a.dry = true, &dryRun{skips: 100 + 10*len(rows)}
	defer a.Close()
	defer a.End(Exit{})
	a.Begin()
	for {
		if f, over := a.forecast(); over {
			return f
		}
		select {
		case <-a.changed:
		case <-ctx.Done():
			return Forecast{Err: ctx.Err()}
		}
	}
}

// dryRun is the state of an activation that only reads its journal. Its methods do nothing for any other, where it is nil.
type dryRun struct {
	skips       int    // how much more new work may be passed over
	stranded    string // why the run would wait for ever
	inThePast   string // new work in a branch that had ended
	needsResult bool
}

// goesOn reports whether a call that is not done may skip its admission, which would halt the branch.
func (d *dryRun) goesOn(b *Branch, e *entry) bool {
	switch {
	case d == nil:
		return false
	case e.first != 0:
		return e.Status == Started // it only waits
	case kinds[e.Kind].hasSideEffect:
		return true // it halts once its input has been checked
	case d.skips > 0 && kinds[e.Kind].awaitsOthers:
		d.skips--
		d.noteNewWait(b, e)
		return true // it takes only what has really come
	case d.skips > 0 && b.returnsNothing(e) && b.pastHere():
		// The code needs no value to go on to the recorded entries beyond.
		d.skips--
		row := e.next(Completed)
		row.Output, row.Digest = []byte("{}"), []byte(timerLabel)
		b.record(e, row)
		return true
	}
	return false
}

// noteHalt is told of the call at which a branch halts.
func (d *dryRun) noteHalt(b *Branch, e *entry) {
	if d == nil || e.first != 0 {
		return
	}
	d.needsResult = d.needsResult || (b.onlyReads(e) && b.pastHere())
	if b.log.closed() {
		d.inThePast = e.describe()
	}
}

func (d *dryRun) noteNewWait(b *Branch, e *entry) {
	if was := b.log.beyond(); was != nil && was.Status == Started && kinds[was.Kind].awaitsOthers {
		d.noteStranded("the run waits for %s, but the code now waits for %s there, so what is sent for the first is not received. "+
			"Keep the old name, or guard the change with engine.Patched", was.describe(), e.describe())
	}
}

// compareCases is told the cases of a wait. A Select that has begun has its former ones on record.
func (d *dryRun) compareCases(e *entry, labels []string) {
	var former []string
	if e.Kind != KindSelect || len(labels) == maxLabels || json.Unmarshal(e.Output, &former) != nil {
		return
	}
	for _, label := range former {
		if label != timerLabel && !strings.HasPrefix(label, "future") && !slices.Contains(labels, label) {
			d.noteStranded("the run waits for %s in %s, which no longer has that case, so what is sent for it is not received. "+
				"Keep the case, or guard the change with engine.Patched", label, e.describe())
		}
	}
}

// compareShapes is told what an open ticket takes. That is the type that it was opened with.
func (d *dryRun) compareShapes(c Case, opened *payload.Shape) {
	if d == nil {
		return
	}
	if err := c.ticket.shape.Reads(opened); err != nil {
		d.noteStranded("the run waits for %s, whose ticket takes only answers of its former type, and those would not be read: %v. "+
			"Keep the type, or guard a new callback with engine.Patched", c.label, err)
	}
}

func (d *dryRun) noteStranded(format string, args ...any) {
	if d != nil && d.stranded == "" {
		d.stranded = fmt.Sprintf(format, args...)
	}
}

func (a *Activation) forecast() (f Forecast, over bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.exit == nil && a.busy > 0 {
		return f, false
	}
	f.needsResult = a.dry.needsResult
	if a.exit == nil && !f.needsResult {
		a.blockForDouble()
	}
	switch {
	case a.exit != nil && a.exit.Ending == HostFailed:
		f.Err = a.exit.Err
	case a.exit != nil && a.exit.Ending == RunBlocked:
		f.Outlook, f.Why = Blocks, fault.Decode(a.exit.Error).Message
	case a.exit != nil && a.exit.Ending == RunReleased && a.exit.Note != "":
		f.Outlook, f.Why = WaitsForEver, "the run would be put back, "+a.exit.Note
	case a.dry.stranded != "":
		f.Outlook, f.Why = WaitsForEver, a.dry.stranded
	case a.exit == nil:
		e := a.journal.firstUnreached()
		if f.HidesSideEffect = e != nil; e == nil {
			e = a.journal.furthestUnreached()
		}
		if e != nil {
			first := "waits"
			if a.halted != "" {
				first = "does new work at " + a.halted
			}
			f.Outlook, f.Why = Unchecked, fmt.Sprintf("the code %s before it reaches the recorded %s, "+
				"so the rest cannot be checked: guard the new work with engine.Patched", first, e.describe())
		} else if a.dry.inThePast != "" {
			f.Outlook, f.Why = Unchecked, fmt.Sprintf("the code does new work at %s, which had finished, "+
				"so the rest of that cannot be checked: guard the new work with engine.Patched", a.dry.inThePast)
		} else if e = a.journal.passedOver(); e != nil {
			f.Outlook, f.Why = Unchecked, fmt.Sprintf("the code passes over the recorded %s. If that has moved further on, "+
				"it cannot be checked there: guard the change with engine.Patched", e.describe())
		}
	}
	return f, true
}

// readOnly is the host of a run that is only being read. It drops what is written, and its clock stands still.
type readOnly struct {
	look LookFunc

	mu    sync.Mutex
	taken map[int64]bool // messages
}

func (*readOnly) Now() time.Time                           { return time.Time{} }
func (*readOnly) News(context.Context) ([]string, error)   { return nil, nil }
func (*readOnly) Journal(context.Context) ([]Entry, error) { return nil, nil }

func (*readOnly) Precedent(context.Context, Key, string) (Entry, error) { return Entry{}, nil }

func (*readOnly) RunStep(context.Context, StepAttempt) (StepResult, error) {
	return StepResult{}, errors.New("no step runs while a journal is only being read")
}

func (h *readOnly) Commit(_ context.Context, w *Write) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.taken == nil {
		h.taken = map[int64]bool{}
	}
	if c, ok := w.Command.(SetAside); ok {
		h.taken[c.Message] = true
	}
	h.taken[w.Consume] = true
	return nil
}

// Look shows only the first message of each mailbox, since none is really consumed.
func (h *readOnly) Look(ctx context.Context, at Subject) (found Found, err error) {
	if h.look != nil {
		at.Shape = nil
		found, err = h.look(ctx, at)
	}
	found.GivenUp = true // or a cancelled call would try to give it up for ever
	h.mu.Lock()
	defer h.mu.Unlock()
	if at.Mailbox.Name != "" && h.taken[found.Ref] {
		return Found{}, err
	}
	return found, err
}
