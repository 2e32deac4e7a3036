package runs

import (
	"context"
	"encoding/json"
	"time"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
)

// UnderWay is the attempts of steps that a run's worker was making, under one claim. It is only for operators to see.
type UnderWay struct {
	Epoch int64          `json:"epoch"`
	Steps []StepUnderWay `json:"steps"`
}

// StepUnderWay is one of them. It has ended if the journal has a later row for its step.
type StepUnderWay struct {
	Branch     string    `json:"branch,omitempty"`
	Name       string    `json:"name"`
	Occurrence int       `json:"occurrence,omitempty"`
	Attempt    int       `json:"attempt"`
	Since      time.Time `json:"since"`
	AfterSeq   int64     `json:"after_seq"`
}

type underWayNote struct {
	pk int64
	UnderWay
}

// NoteUnderWay stores them, and reports whether it could: it does not wait for the run's row.
func (s *Store) NoteUnderWay(ctx context.Context, c lease.Claim, steps []StepUnderWay) bool {
	stored, err := s.underWay.Do(ctx, underWayNote{c.PK, UnderWay{c.Epoch, steps}})
	return stored && err == nil
}

func (s *Store) noteUnderWay(ctx context.Context, all []underWayNote, results []batch.Result[bool]) error {
	return s.db.Query(ctx, `
		WITH owned AS MATERIALIZED (
			SELECT given.* FROM unnest($1::bigint[], $2::bigint[], $3::text[]) WITH ORDINALITY AS given(pk, epoch, steps, n), LATERAL (
				SELECT FROM towpath.run WHERE pk = given.pk AND epoch = given.epoch FOR NO KEY UPDATE SKIP LOCKED) r)
		UPDATE towpath.run r SET steps_under_way = o.steps::json FROM owned o WHERE r.pk = ANY (ARRAY[o.pk]) RETURNING o.n`, []any{
		pg.Pluck(all, func(n underWayNote) int64 { return n.pk }),
		pg.Pluck(all, func(n underWayNote) int64 { return n.Epoch }),
		pg.Pluck(all, func(n underWayNote) string {
			data, _ := json.Marshal(n.UnderWay) //nolint:errchkjson // its times are the database's
			return string(data)
		}),
	}, func(row pg.Row) error {
		var n int
		if err := row.Scan(&n); err != nil {
			return err
		}
		results[n-1].Value = true
		return nil
	})
}
