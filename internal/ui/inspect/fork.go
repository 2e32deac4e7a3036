package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// ForkPreview is what a fork would make of its source's journal, if its code takes the same course.
type ForkPreview struct {
	// Inherited lie before the cut, and are replayed.
	Inherited []ForkEntries `json:"inherited"`
	// Reused lie after it, and are not repeated: the fork gets the source's outcome.
	Reused []ForkEntries `json:"reused"`
	// Again are done afresh.
	Again []ForkEntries `json:"again"`
	// Blocking are calls that the source has undone. The fork is blocked when it comes to one.
	Blocking []ForkEntries `json:"blocking"`
}

// ForkEntries are the entries of one kind and name.
type ForkEntries struct {
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Count int    `json:"count"`
	// Call is the name by which engine.CallAgain knows them. It is empty unless they are side effects.
	Call string `json:"call,omitempty"`
}

// An entry counts as its last row before the cut says or, with none, as its last row of all. Compensations and the engine's own entries are left out.
const forkEntriesSQL = `
	SELECT j.kind, j.name, past, coalesce(called.name, ''), coalesce(called.status, ''), committed, count(*) FROM (
		SELECT DISTINCT ON (branch, name, occurrence, kind) kind, name, ref, past, status = 'completed' AND (kind = 'send' OR digest = '` + replay.InTx + `') IS TRUE AS committed, seq
		FROM towpath.journal, LATERAL (SELECT seq < $3 AND (status IN ('completed', 'failed') OR ref IS NOT NULL AND kind IN ('effect', 'enqueue', 'plan', 'child'))) p(past)
		WHERE run_pk = $1 AND seq > $2 AND kind NOT IN ('branch', 'map', 'compensation', 'undo', 'failing', 'seal', 'clear', 'stop', 'get', 'continue')
		  AND seq < ALL (SELECT seq FROM towpath.journal WHERE run_pk = $1 AND seq > $2 AND kind = 'failing')
		ORDER BY branch, name, occurrence, kind, past DESC, seq DESC) j
	LEFT JOIN LATERAL (
		SELECT name, CASE WHEN doubt_from > 0 THEN 'unknown' ELSE status END AS status FROM towpath.effect WHERE j.kind IN ('effect', 'enqueue') AND pk = j.ref
		UNION ALL SELECT name, '' FROM towpath.plan WHERE j.kind = 'plan' AND pk = j.ref
		UNION ALL SELECT workflow, '' FROM towpath.run WHERE j.kind = 'child' AND pk = j.ref LIMIT 1) called ON true
	GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY min(seq)`

// PreviewFork fails as the fork would, if the run cannot be forked at that cut.
func PreviewFork(ctx context.Context, e *engine.Engine, id string, cut int64, callAgain []string) (p ForkPreview, err error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err := cmp.Or(err, payload.CheckName("the run id", id)); err != nil {
		return p, err
	}
	source, err := runs.CheckFork(ctx, store.Of(e).DB, runs.Key{Tenant: tenant, ID: id}, cut)
	if err != nil {
		return p, err
	}
	all, err := collect(ctx, reader(e), forkEntriesSQL, []any{source.PK, source.JournalFrom, cut},
		func(g *forkGroup) []any {
			return []any{&g.Kind, &g.Name, &g.past, &g.Call, &g.status, &g.committed, &g.Count}
		})

	p = ForkPreview{[]ForkEntries{}, []ForkEntries{}, []ForkEntries{}, []ForkEntries{}}
	places := map[*[]ForkEntries]map[ForkEntries]int{&p.Inherited: {}, &p.Reused: {}, &p.Again: {}, &p.Blocking: {}}
	for _, g := range all {
		if g.committed {
			g.Call = g.Name
		}
		if g.committed && g.Kind == replay.KindSend {
			g.Call, _, _ = strings.Cut(g.Name, "[")
		}
		list, key := g.fate(&p, callAgain), ForkEntries{Kind: g.Kind, Name: g.Name, Call: g.Call}
		if _, listed := places[list][key]; !listed {
			places[list][key], *list = len(*list), append(*list, key)
		}
		(*list)[places[list][key]].Count += g.Count
	}
	return p, err
}

type forkGroup struct {
	ForkEntries

	past, committed bool
	status          string // of their effects
}

func (g forkGroup) fate(p *ForkPreview, callAgain []string) *[]ForkEntries {
	switch {
	case g.past:
		return &p.Inherited
	case g.Call == "", g.status == "cancelled", slices.Contains(callAgain, g.Call):
		return &p.Again
	case g.status == "compensating", g.status == "compensated":
		return &p.Blocking
	}
	return &p.Reused
}
