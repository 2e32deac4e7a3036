package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/batches"
	"github.com/towpath-dev/towpath/internal/ui/bulk"
)

// begin stores a batch, sets to work on it, and has the action lead to its page.
func (v *visit) begin(b batches.Batch, rows []batches.Row) error {
	id, err := bulk.Add(v.ctx, v.engine, b, rows)
	if err != nil {
		return err
	}
	v.next = v.Link("batch", "id", id)
	return v.work(id)
}

// work waits a moment, so that a small batch's page shows its end.
func (v *visit) work(id string) error {
	stopped, err := bulk.Go(v.ctx, v.engine, id)
	if err != nil {
		return err
	}
	select {
	case <-stopped:
	case <-time.After(500 * time.Millisecond):
	}
	return nil
}

type batchView struct {
	batches.Batch

	Tallies     []batches.Tally
	Verdicts    []batches.Tally // the same, whatever the outcome
	Total, Left int             // Left are still to be checked, or to be applied
	Selected    int
	Result      string // that all rows of a selection share

	Verdict string // of the rows that are listed
	Rows    []batches.Row
	Next    string
}

// Passed returns how many rows need no more work in this phase.
func (b batchView) Passed() int { return b.Total - b.Left }

func (b batchView) subjectOf(string) subject {
	return subject{
		Noun: "a batch of", ID: number(b.Total), State: fmt.Sprintf("to %s %s of them", strings.Replace(b.Verb, bulk.Ask, "ask about", 1), number(b.Selected)), born: b.ID, version: string(b.Phase),
		offers: map[string]bool{
			"confirm": b.Phase == batches.Ready && b.Selected > 0, "halt": b.Phase == batches.Applying && b.Attended, "go-on": b.Unfinished() && !b.Attended,
		},
	}
}

func showBatch(v *visit) (any, error) {
	var view batchView
	var err error
	db := store.Of(v.all).DB
	if view.Batch, err = batches.Get(v.ctx, db, v.Tenant, v.ID); err != nil {
		return nil, err
	}
	if view.Tallies, err = batches.Count(v.ctx, db, v.ID); err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, t := range view.Tallies {
		counts[t.Verdict], view.Total = counts[t.Verdict]+t.Rows, view.Total+t.Rows
	}
	view.Selected, view.Left = counts[batches.Selected], counts[batches.Unchecked]
	if view.Phase == batches.Applying {
		view.Left = view.Selected
	}
	// What needs a person comes first.
	for _, verdict := range []string{bulk.Refused, "unmatched", bulk.Undecided, batches.Selected, bulk.Done, "succeeded", "not_applied", bulk.Skipped} {
		if counts[verdict] > 0 {
			view.Verdicts, view.Verdict = append(view.Verdicts, batches.Tally{Verdict: verdict, Rows: counts[verdict]}), cmp.Or(view.Verdict, verdict)
		}
	}
	if view.Phase == batches.Ready && view.Selected > 0 {
		view.Verdict = batches.Selected
	}
	view.Verdict, v.Hurry = cmp.Or(v.query.Get("verdict"), view.Verdict), view.Unfinished() && view.Attended
	if view.Phase == batches.Ready && view.WrittenAt.IsZero() {
		first, err := batches.Rows(v.ctx, db, v.ID, batches.Page{Verdict: batches.Selected, Size: 1, Results: true})
		if err != nil {
			return nil, err
		}
		for _, row := range first {
			view.Result = row.Result
		}
	}
	after, _ := strconv.ParseInt(v.query.Get("cursor"), 10, 32)
	view.Rows, err = batches.Rows(v.ctx, db, v.ID, batches.Page{Verdict: view.Verdict, After: int(after), Size: pageSize + 1})
	if len(view.Rows) > pageSize {
		view.Rows, view.Next = view.Rows[:pageSize], strconv.Itoa(view.Rows[pageSize-1].Number)
	}
	view.Tallies = slices.DeleteFunc(view.Tallies, func(t batches.Tally) bool { return t.Verdict != batches.Selected || t.Outcome == "" })
	return view, err
}

var batchActions = map[string]action{
	"confirm": {Label: "Confirm", Tone: "primary", do: confirmBatch},
	"halt": {
		Label: "Stop", Help: "The rows that are under way are finished, and the rest wait until somebody goes on.",
		do: func(v *visit, by operator) (string, error) {
			return "The batch was asked to stop.", batches.Halt(v.ctx, store.Of(v.all).DB.Reader(), v.ID, "", strings.TrimSuffix(by.actor+" stopped it: "+by.reason, ": "))
		},
	},
	"go-on": {
		Label: "Go on", Tone: "primary", Help: "The rows that are left are each judged again. None is applied twice.",
		do: func(v *visit, _ operator) (string, error) { return "", v.work(v.ID) },
	},
}

func confirmBatch(v *visit, by operator) (string, error) {
	b := dataOf[batchView](v).Batch
	b.Actor, b.Evidence, b.Note = by.actor, v.field("evidence"), cmp.Or(v.field("note"), by.reason)
	switch {
	case b.Verb == bulk.Resolve && (b.Evidence == "" || b.Note == ""):
		return "", fault.New(fault.Invalid, "a resolution needs its evidence and a note, for the audit record")
	case len(b.Evidence) > maxReason-20, len(b.Note) > maxReason: // each record adds its line to the evidence
		return "", fault.New(fault.TooLarge, "the evidence or the note is over the limit of about %d bytes", maxReason)
	}
	if err := batches.Confirm(v.ctx, store.Of(v.all).DB.Reader(), b); err != nil {
		return "", err
	}
	v.next = v.Link("batch", "id", v.ID)
	return "", v.work(v.ID)
}
