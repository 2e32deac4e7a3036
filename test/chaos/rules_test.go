//go:build unix

package chaos

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// honest is the testimony of one order whose first charge was lost, denied and made again.
func honest() testimony {
	p := purchase{Order: "a", What: "charge", Amount: 5}
	return testimony{
		promises: promises{accepted: []visit{{order: order{ID: "a", Amount: 5}}}, rolledBack: []string{"ghost"}, scheduled: true},
		ledger: map[string][]line{"k": {
			{purchase: p, Attempt: 1, Fate: requestLost}, {Attempt: 1, Fate: denied}, {purchase: p, Attempt: 2, Fate: answered},
		}},
		frozen: map[int]bool{7: true},
		facts: map[string]map[string][]string{
			"a":        {"quoted": {"q"}, "shipped": {"s"}, "closed": {"q s"}, "note 1": {"1"}, "note 2": {"2"}},
			"schedule": {"10": {""}, "11": {""}, "12": {""}},
		},
		runs: map[string]runRow{"a": {Status: "completed", Output: "q s"}},
	}
}

func TestTheCheckerNoticesEachRuleBeingBroken(t *testing.T) {
	t.Parallel()
	require.Empty(t, honest().check().broken)
	overtaken := func(y *testimony, pid int) { // attempt 1 arrives only after attempt 2
		lines := y.ledger["k"]
		y.ledger["k"] = append(lines[1:], line{purchase: lines[0].purchase, Attempt: 1, PID: pid, Fate: answered})
	}
	late := honest()
	overtaken(&late, 7)
	require.Equal(t, &verdict{broken: map[string][]string{}, lateSends: 1}, late.check())
	renumbered := honest()
	renumbered.ledger["k"][2].Attempt, renumbered.ledger["k"][2].Breaks = 1, 1
	require.Empty(t, renumbered.check().broken)

	for i, c := range []struct {
		rules []string
		lie   func(*testimony)
	}{
		{[]string{ruleNotLost}, func(y *testimony) { delete(y.runs, "a") }},
		{[]string{ruleNotLost}, func(y *testimony) { y.forgotten = []string{"a"} }},
		{[]string{ruleRolledBack}, func(y *testimony) { y.runs["ghost"] = runRow{} }},
		{[]string{ruleTxStep}, func(y *testimony) { y.facts["a"]["shipped"] = []string{"s", "t"} }},
		{[]string{ruleTxStep}, func(y *testimony) { y.facts["a"]["quoted"] = []string{"another"} }},
		{[]string{ruleSignal}, func(y *testimony) { y.facts["a"]["note 2"] = []string{"1"} }},
		{[]string{ruleEvidence}, func(y *testimony) { y.ledger["k"] = slices.Delete(y.ledger["k"], 1, 2) }},
		{[]string{ruleEvidence}, func(y *testimony) { y.ledger["k2"] = y.ledger["k"] }},
		{[]string{ruleEvidence}, func(y *testimony) { y.ledger["k"][2].Attempt = 1 }},
		{[]string{ruleEvidence, ruleMoney}, func(y *testimony) { // a break is no evidence
			again := y.ledger["k"][2]
			again.Breaks = 1
			y.ledger["k"] = append(y.ledger["k"], again)
		}},
		{[]string{ruleEvidence, ruleMoney}, func(y *testimony) { overtaken(y, 8) }},
		{[]string{ruleMoney}, func(y *testimony) { y.ledger["k"] = y.ledger["k"][:2] }},
		{[]string{ruleMoney}, func(y *testimony) { y.accepted[0].cancels, y.runs["a"] = true, runRow{Status: "cancelled"} }},
		{[]string{ruleMoney, ruleOutcome}, func(y *testimony) { y.runs["a"] = runRow{Status: "failed", Error: "connection reset"} }},
		{[]string{ruleMoney}, func(y *testimony) { // the refund is of the price, but the charge was not
			y.accepted[0].cancels, y.accepted[0].Amount, y.runs["a"] = true, 4, runRow{Status: "cancelled"}
			y.ledger["r"] = []line{{purchase: purchase{Order: "a", What: "refund", Amount: -4}, Attempt: 1, Fate: answered}}
		}},
		{[]string{ruleOutcome}, func(y *testimony) { y.runs["a"] = runRow{Status: "terminated"} }},
		{[]string{ruleFinished}, func(y *testimony) { y.stuck = []string{"run a is waiting"} }},
		{[]string{ruleTicks}, func(y *testimony) { delete(y.facts["schedule"], "11") }},
		{[]string{ruleTicks}, func(y *testimony) { y.runs["13"] = runRow{Workflow: "audit", Status: "failed"} }},
		{[]string{ruleWorkers}, func(y *testimony) { y.mishaps = []string{"panic"} }},
	} {
		y := honest()
		c.lie(&y)
		require.ElementsMatch(t, c.rules, slices.Collect(maps.Keys(y.check().broken)), "lie %d", i)
	}
}
