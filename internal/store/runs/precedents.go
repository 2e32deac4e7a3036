package runs

import (
	"context"
	"slices"
	"sync"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
)

// Precedents is what a fork's owner knows of the calls that its source has made, and that the source's own source has. The zero value knows nothing yet.
type Precedents struct {
	mu        sync.Mutex
	callAgain []string
	sources   []*source // nearest first; nil until they are read
}

type source struct {
	pk      int64
	seqs    map[replay.Key]int64 // of the last row of each call
	settled int64                // no row up to this one can still appear

	cleared, handler, failing int64 // its last rows of ClearCompensations and OnFailure, and the one at which its compensations began
}

// Find returns the last row that the nearest source has for a key, or one with no status.
func (p *Precedents) Find(ctx context.Context, db *pg.DB, fork int64, generation int, key replay.Key, name string) (was replay.Entry, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err = pg.Retry(ctx, func() error {
		if err := p.readSources(ctx, db, fork); err != nil || slices.Contains(p.callAgain, name) {
			return err
		}
		for _, s := range p.sources {
			if was, err = s.find(ctx, db, generation, key.Slot()); err != nil || was.Ref != 0 || was.Status == replay.Completed {
				break
			}
		}
		return err
	})
	return was, err
}

func (p *Precedents) readSources(ctx context.Context, db *pg.DB, fork int64) error {
	if p.sources != nil {
		return nil
	}
	var sources []*source
	err := db.Query(ctx, `
		WITH RECURSIVE chain AS (
			SELECT source_pk, call_again, 1 AS depth FROM towpath.fork WHERE run_pk = $1
			UNION ALL
			SELECT f.*, depth + 1 FROM chain, LATERAL (SELECT source_pk, call_again FROM towpath.fork WHERE run_pk = chain.source_pk LIMIT 1) f)
		SELECT source_pk, call_again FROM chain ORDER BY depth`, []any{fork}, func(row pg.Row) error {
		s := &source{seqs: map[replay.Key]int64{}}
		var again []string
		err := row.Scan(&s.pk, &again)
		if sources = append(sources, s); len(sources) == 1 {
			p.callAgain = again
		}
		return err
	})
	if err == nil {
		p.sources = sources
	}
	return err
}

// The rows of a run's branches can commit out of order, but only while it is running.
const sourceCallsSQL = `
	SELECT seq, branch, name, occurrence, kind, (SELECT status <> 'running' FROM towpath.run WHERE pk = $1) IS NOT FALSE
	FROM towpath.journal WHERE run_pk = $1 AND seq > $2 AND generation = $3 AND kind IN ('effect', 'enqueue', 'plan', 'child', 'send', 'step', 'clear', 'compensation', 'failing')
	ORDER BY seq`

func (s *source) find(ctx context.Context, db *pg.DB, generation int, slot replay.Key) (replay.Entry, error) {
	was, err := s.row(ctx, db, slot)
	if err != nil || was.Status == replay.Completed {
		return was, err
	}
	settled := s.settled
	err = db.Query(ctx, sourceCallsSQL, []any{s.pk, s.settled, generation}, func(row pg.Row) error {
		var seq int64
		var key replay.Key
		var resting bool
		err := row.Scan(&seq, &key.Branch, &key.Name, &key.Occurrence, &key.Kind, &resting)
		switch key.Kind {
		case replay.KindClear:
			s.cleared = seq
		case replay.KindCompensation:
			s.handler = seq
		case replay.KindFailing:
			s.failing = seq
		}
		if s.seqs[key.Slot()] = seq; resting {
			settled = seq
		}
		return err
	})
	if err != nil {
		return was, err
	}
	s.settled = settled
	return s.row(ctx, db, slot)
}

func (s *source) row(ctx context.Context, db *pg.DB, slot replay.Key) (was replay.Entry, _ error) {
	seq, known := s.seqs[slot]
	if !known {
		return was, nil
	}
	rows, err := scanEntries(ctx, db, `SELECT `+entryColumns+` FROM towpath.journal WHERE run_pk = $1 AND seq = $2`, s.pk, seq)
	if len(rows) > 0 {
		was = rows[0]
	}
	if s.handler > s.cleared && s.failing > seq && seq > s.cleared {
		was.Origin = replay.MaybeUndone
	}
	return was, err
}
