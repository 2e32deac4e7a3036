//go:build unix

package chaos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// The rules.
const (
	ruleNotLost    = "no accepted work is lost"
	ruleRolledBack = "nothing from a rolled-back transaction runs"
	ruleTxStep     = "each TxStep commits once"
	ruleSignal     = "each signal is consumed once"
	ruleEvidence   = "no effect is repeated without evidence"
	ruleMoney      = "money is balanced"
	ruleFinished   = "everything finishes once the faults end"
	ruleOutcome    = "each order ends as its code says"
	ruleTicks      = "each tick runs once"
	ruleWorkers    = "no worker fails by itself"
)

// testimony is all that the checker goes by: what customers were told, the provider's
// own ledger, the shop's own table and Towpath's public views.
type testimony struct {
	promises

	ledger  map[string][]line
	frozen  map[int]bool
	facts   map[string]map[string][]string // by subject and fact
	runs    map[string]runRow
	stuck   []string
	mishaps []string
}

type runRow struct {
	ID, Workflow, Status, Output, Error string
}

func rows[T any](w *world, statement string) (all []T) {
	require.NoError(w.t, w.insist(func(ctx context.Context) error {
		found, err := w.pool.Query(ctx, w.schema.SQL(statement))
		if err == nil {
			all, err = pgx.CollectRows(found, pgx.RowToStructByPos[T])
		}
		return err
	}))
	return all
}

func (w *world) testimony() testimony {
	w.mu.Lock()
	y := testimony{promises: w.promises, frozen: maps.Clone(w.frozen), mishaps: w.mishaps}
	w.mu.Unlock()
	y.ledger, y.facts, y.runs = w.provider.books(), map[string]map[string][]string{}, map[string]runRow{}
	for _, f := range rows[struct{ Subject, Fact, Value string }](w, `SELECT * FROM towpath.shop_fact`) {
		if y.facts[f.Subject] == nil {
			y.facts[f.Subject] = map[string][]string{}
		}
		y.facts[f.Subject][f.Fact] = append(y.facts[f.Subject][f.Fact], f.Value)
	}
	for _, r := range rows[runRow](w, `SELECT id, workflow, status, coalesce(output #>> '{}', ''), coalesce(error ->> 'message', '') FROM towpath.runs`) {
		y.runs[r.ID] = r
	}
	for _, s := range rows[struct{ What string }](w, `
		SELECT concat_ws(' ', 'run', id, 'is', status, note, error) FROM towpath.runs WHERE finished_at IS NULL
		UNION ALL
		SELECT concat_ws(' ', 'effect', id, 'is', status, note, error) FROM towpath.effects WHERE finished_at IS NULL OR status = 'compensation_failed'
		UNION ALL
		SELECT concat_ws(' ', 'plan', id, 'is', status, note, state) FROM towpath.plan WHERE finished_at IS NULL`) {
		y.stuck = append(y.stuck, s.What)
	}
	return y
}

// verdict is what the checker found.
type verdict struct {
	broken    map[string][]string // by rule
	lateSends int
}

func (v *verdict) require(holds bool, rule, format string, args ...any) {
	if !holds {
		v.broken[rule] = append(v.broken[rule], fmt.Sprintf(format, args...))
	}
}

func (v *verdict) String() string {
	var text strings.Builder
	for _, rule := range slices.Sorted(maps.Keys(v.broken)) {
		cases := v.broken[rule]
		fmt.Fprintf(&text, "BROKEN: %s (%d times)\n    %s\n", rule, len(cases), strings.Join(cases[:min(len(cases), 5)], "\n    "))
	}
	return text.String()
}

// tally is what the provider carried out of one purchase.
type tally struct {
	key          string
	onTime, late int
	amount       int64
}

func (y testimony) check() *verdict {
	v := &verdict{broken: map[string][]string{}}
	for _, what := range y.stuck {
		v.require(false, ruleFinished, "%s", what)
	}
	for _, what := range y.mishaps {
		v.require(false, ruleWorkers, "%s", what)
	}
	for subject, facts := range y.facts {
		for fact, values := range facts {
			v.require(len(values) == 1, ruleTxStep, "%s of %s committed %d times", fact, subject, len(values))
		}
	}
	for _, id := range y.forgotten {
		v.require(false, ruleNotLost, "%s was gone after a break, though its commit had survived", id)
	}
	bought := map[string]map[string]tally{} // by order and purchase
	for key, lines := range y.ledger {
		p, t := y.checkCalls(v, key, lines)
		if bought[p.Order] == nil {
			bought[p.Order] = map[string]tally{}
		}
		_, twice := bought[p.Order][p.What]
		v.require(!twice || p.Order == "", ruleEvidence, "the %s of %s was sent under two keys", p.What, p.Order)
		bought[p.Order][p.What] = t
	}
	for _, id := range y.rolledBack {
		_, ran := y.runs[id]
		v.require(!ran && y.facts[id] == nil && bought[id] == nil, ruleRolledBack, "%s left a trace", id)
	}
	for _, visit := range y.accepted {
		y.checkOrder(v, visit, bought[visit.ID])
	}
	y.checkTicks(v)
	return v
}

// checkCalls goes through the lines of one key. A call may follow another only once the
// provider has turned that one away, or has denied it since it arrived.
func (y testimony) checkCalls(v *verdict, key string, lines []line) (p purchase, t tally) {
	t.key = key
	// A break can lose the count of attempts, so a number may come again after one. That call needs its evidence like any other.
	type attempt struct{ breaks, number int }
	inDoubt, writtenOff, sent := false, 0, map[attempt]bool{}
	for _, l := range lines {
		if l.Fate == denied {
			inDoubt, writtenOff = false, max(writtenOff, l.Attempt)
			continue
		}
		p, t.amount = l.purchase, l.Amount
		v.require(!sent[attempt{l.Breaks, l.Attempt}], ruleEvidence, "attempt %d of the %s of %s was sent twice: %v", l.Attempt, p.What, p.Order, lines)
		sent[attempt{l.Breaks, l.Attempt}] = true
		// The one exception: a process that was frozen between its last check and its send.
		if l.Attempt <= writtenOff && y.frozen[l.PID] {
			if v.lateSends++; l.Fate.applied() {
				t.late++
			}
			continue
		}
		v.require(!inDoubt, ruleEvidence, "the %s of %s was sent again with no evidence: %v", p.What, p.Order, lines)
		if l.Fate.applied() {
			t.onTime++
		}
		inDoubt = l.Fate != turnedAway
	}
	return p, t
}

func (y testimony) checkOrder(v *verdict, o visit, bought map[string]tally) {
	run, stored := y.runs[o.ID]
	v.require(stored, ruleNotLost, "%s has no run", o.ID)
	fact := func(name string) string { return strings.Join(y.facts[o.ID][name], "+") }
	for n := 1; n <= notesEach; n++ {
		got := fact(fmt.Sprint("note ", n))
		v.require(got == strconv.Itoa(n) || (got == "" && run.Status != "completed"), ruleSignal, "note %d of %s was %q", n, o.ID, got)
	}
	v.require(!strings.Contains(run.Error, "a note too many"), ruleSignal, "%s: %s", o.ID, run.Error)
	for what, t := range bought {
		v.require(t.onTime <= 1, ruleMoney, "the %s of %s was carried out %d times: %v", what, o.ID, t.onTime, y.ledger[t.key])
	}
	made := func(what string) bool { return bought[what].onTime+bought[what].late > 0 }

	switch run.Status {
	case "completed":
		v.require(!o.Declined && !o.Returned, ruleOutcome, "%s completed, though it should have failed", o.ID)
		want := fact("quoted") + " " + fact("shipped")
		v.require(run.Output == want && fact("closed") == want, ruleTxStep, "%s returned %q, but committed %v", o.ID, run.Output, y.facts[o.ID])
		v.require(made("charge") && bought["charge"].amount == o.Amount && !made("refund"), ruleMoney, "%s completed with %v", o.ID, bought)
		for n := 1; n <= o.Labels; n++ {
			v.require(made(fmt.Sprint("label ", n)), ruleMoney, "%s completed without label %d", o.ID, n)
		}
	case "failed", "cancelled":
		expected := (o.cancels && run.Status == "cancelled") || (o.Declined && strings.Contains(run.Error, "402")) ||
			(o.Returned && run.Error == errReturned.Message)
		v.require(expected, ruleOutcome, "%s is %s: %s", o.ID, run.Status, run.Error)
		// A charge that went through only as a late send may never be heard of.
		owed, refunded := bought["charge"].onTime > 0, made("refund")
		v.require(refunded == owed || (refunded && made("charge")), ruleMoney, "%s is %s with %v", o.ID, run.Status, bought)
		v.require(!made("charge") || bought["charge"].amount == o.Amount, ruleMoney, "%s was charged %d", o.ID, bought["charge"].amount)
		v.require(!refunded || bought["refund"].amount == -o.Amount, ruleMoney, "%s was refunded %d", o.ID, bought["refund"].amount)
	case "terminated": // nobody does that
		v.require(false, ruleOutcome, "%s is terminated: %s", o.ID, run.Error)
	}
}

func (y testimony) checkTicks(v *verdict) {
	ticks := slices.Sorted(maps.Keys(y.facts["schedule"]))
	v.require(len(ticks) > 0 || !y.scheduled, ruleTicks, "no tick ran")
	for id, run := range y.runs { // a failure of the first or the last would leave no gap
		v.require(run.Workflow != "audit" || (run.Status != "failed" && run.Status != "cancelled"), ruleTicks, "%s is %s: %s", id, run.Status, run.Error)
	}
	for i := 1; i < len(ticks); i++ {
		before, _ := strconv.Atoi(ticks[i-1])
		v.require(ticks[i] == strconv.Itoa(before+1), ruleTicks, "none ran between %s and %s", ticks[i-1], ticks[i])
	}
}

// requireNoRuleBroken waits for the world to come to rest, and checks it.
func (w *world) requireNoRuleBroken() *verdict {
	w.t.Helper()
	w.settle()
	v := w.testimony().check()
	if len(v.broken) > 0 {
		w.t.Fatalf("with seed %d:\n%s", w.provider.seed, v)
	}
	return v
}
