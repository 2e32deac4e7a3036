package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
)

// Level is how much a finding matters.
type Level string

// The levels, from the worst.
const (
	Problem Level = "problem" // work is stuck until somebody acts
	Warning Level = "warning" // somebody should look
	OK      Level = "ok"
)

// Finding is what one check found.
type Finding struct {
	Check   string `json:"check"` // a fixed name, such as unknown_effects
	Level   Level  `json:"level"`
	Summary string `json:"summary"`
	Remedy  string `json:"remedy,omitempty"` // unless it is OK
	// Count is how many things it is about, up to CountLimit.
	Count    int   `json:"count,omitempty"`
	Examples []Ref `json:"examples,omitempty"`
}

// CountLimit is where counting stops, so that a check is quick however bad things are.
const CountLimit = 1000

// Thresholds say when a check speaks up. A zero field keeps its default.
type Thresholds struct {
	BacklogAge     time.Duration // of a queue's oldest due job; 1 min
	TransactionAge time.Duration // 5 min
}

type doctor struct {
	Thresholds

	e       *engine.Engine
	q       pg.Querier
	tenant  string // empty for all
	workers []Worker
}

// Doctor runs every check, and returns the findings with the worst first. Each check gives at
// least one. A tenant's view of an engine looks at that tenant's work, and any other at all of it.
// If the schema is not usable, that is the only finding.
func Doctor(ctx context.Context, e *engine.Engine, t Thresholds) (findings []Finding, err error) {
	d := &doctor{e: e, q: reader(e), Thresholds: Thresholds{cmp.Or(t.BacklogAge, time.Minute), cmp.Or(t.TransactionAge, 5*time.Minute)}}
	if findings, err = d.schema(ctx); err != nil || findings[0].Level == Problem {
		return findings, err
	}
	if store.OneTenant(e) {
		if d.tenant, err = store.Enter(ctx, e, nil); err != nil {
			return nil, err
		}
	}
	if d.workers, err = Workers(ctx, e); err != nil {
		return nil, err
	}
	for _, check := range []func(context.Context) ([]Finding, error){
		d.breaks, d.liveWorkers, d.unhandled, d.approvals, d.breakers, d.backlog, d.stuckWork, d.unreceivedSignals,
		d.reconciliation, d.certificates, d.transactions,
	} {
		found, err := check(ctx)
		if err != nil {
			return nil, fmt.Errorf("run the checks: %w", err)
		}
		findings = append(findings, found...)
	}
	order := []Level{Problem, Warning, OK}
	slices.SortStableFunc(findings, func(a, b Finding) int { return slices.Index(order, a.Level) - slices.Index(order, b.Level) })
	return findings, nil
}

// orOK returns a check's findings or, if there is none, one that says so.
func orOK(findings []Finding, check, summary string) []Finding {
	if len(findings) > 0 {
		return findings
	}
	return []Finding{{Check: check, Level: OK, Summary: summary}}
}

// Counted returns a number with its noun, such as "2 runs".
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// counted is Counted for a count that stops at CountLimit.
func counted(n int, noun string) string {
	if n == CountLimit {
		return "at least " + Counted(n, noun)
	}
	return Counted(n, noun)
}
