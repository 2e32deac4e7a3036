package runs

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/intake"
)

// This file is for an id that has one run after another. The work is done in 80_successors.sql, which SQL's callers share.

func leftForSuccessorSQL(run string) string {
	return `EXISTS (SELECT FROM towpath.signal WHERE run_pk = ` + run + ` AND starts IS NOT NULL AND consumed_at IS NULL OFFSET 0)`
}

// describe returns a run as towpath.add_run takes it.
func describe(w *replay.Work, timeout time.Duration) string {
	spec, _ := json.Marshal(struct { //nolint:errchkjson // its parts have been checked
		Workflow string    `json:"workflow"`
		Queue    string    `json:"queue"`
		Priority int       `json:"priority"`
		Input    string    `json:"input"`
		Digest   string    `json:"digest"`
		Headers  string    `json:"headers,omitempty"`
		Labels   string    `json:"labels,omitempty"`
		StartAt  time.Time `json:"start_at,omitzero"`
		Timeout  int64     `json:"timeout"`
	}{w.Name, w.Queue, w.Priority, text(w.Input), hex.EncodeToString(w.Digest), text(w.Headers), text(w.Labels), w.StartAt.UTC(), timeout.Microseconds()})
	return string(spec)
}

func otherWorkflow(id, has, wanted string) error {
	return fault.New(fault.Conflict, "run %q already exists with the workflow %q, not %q: use another id", id, has, wanted)
}

// inOwnOr runs fn in q or, if that is nil, in commits of its own until no other transaction is in its way. It holds no connection while it waits.
func (s *Store) inOwnOr(ctx context.Context, q pg.Querier, fn func(pg.Querier) error) error {
	if q != nil {
		return fn(q)
	}
	for retry := 0; ; retry++ {
		err := s.db.TransactOrYield(ctx, func(tx *pg.Tx) error { return fn(tx) })
		if !pg.Contended(err) {
			return err
		}
		if err := pg.Pause(ctx, retry, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// reuse is Start for an id that a finished run gives up.
func (s *Store) reuse(ctx context.Context, q pg.Querier, n *New) (run intake.Accepted, err error) {
	spec := describe(&replay.Work{
		Name: n.Workflow, Input: n.Input, Digest: n.Digest, Queue: n.Queue, Priority: n.Priority, Headers: n.Headers, Labels: n.Labels, StartAt: n.StartAt,
	}, n.Timeout)
	err = s.inOwnOr(ctx, q, func(q pg.Querier) error {
		var workflow string
		_, err := pg.One(ctx, q, `SELECT *, towpath.await_durable()::text FROM towpath.reuse_run_id($1, $2, $3::text::json)`,
			[]any{n.Tenant, n.ID, spec}, &run.PK, &workflow, &run.Created, new(any))
		if err == nil && workflow != n.Workflow {
			return otherWorkflow(n.ID, workflow, n.Workflow)
		}
		s.jobs.AnnounceAfter(ctx, q, n.Queue, 0)
		return err
	})
	return run, err
}

func (s *Store) reuseEach(ctx context.Context, q pg.Querier, news []New) ([]batch.Result[intake.Accepted], error) {
	results := make([]batch.Result[intake.Accepted], len(news))
	for i := range news {
		r := &results[i]
		if r.Value, r.Err = s.reuse(ctx, q, &news[i]); r.Err != nil && !errors.Is(r.Err, fault.Conflict) {
			return nil, r.Err
		}
	}
	return results, nil
}

// post is Send for a message that starts a run if its id has no live one.
func (s *Store) post(ctx context.Context, q pg.Querier, m Message) (pk int64, err error) {
	spec := describe(&m.OrStart.Work, m.OrStart.Timeout)
	err = s.inOwnOr(ctx, q, func(q pg.Querier) error {
		var queue, other string
		_, err := pg.One(ctx, q, `
			SELECT coalesce(signal_pk, 0), coalesce(its_queue, ''), coalesce(other_workflow, ''),
			       CASE WHEN its_queue IS NULL THEN towpath.await_durable()::text END
			FROM towpath.post($1, $2, $3, $4, $5, nullif($6, ''), $7, false, $8::text::json)`,
			[]any{m.Tenant, m.RunID, m.Mailbox.Kind, m.Mailbox.Name, m.Mailbox.Key, m.Dedupe, text(m.Payload), spec}, &pk, &queue, &other, new(any))
		if other != "" {
			return otherWorkflow(m.RunID, other, m.OrStart.Name)
		}
		if queue != "" {
			s.jobs.AnnounceAfter(ctx, q, queue, 0)
		}
		return err
	})
	return pk, err
}

// HandOver starts the successor of a finished run that has left messages for one. While a sender's transaction is open, the error is [pg.Contended].
func (s *Store) HandOver(ctx context.Context, run int64) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		// New senders wait behind this, so it is long enough for those that are under way to commit, and no longer.
		if err := pg.Exec(ctx, tx, `SELECT set_config('lock_timeout', '250ms', true)`); err != nil {
			return err
		}
		return s.announce(ctx, tx, `SELECT towpath.hand_over($1)`, run)
	})
}

// RetiredAs returns the id that a run has now, if it has given its first one up.
func (s *Store) RetiredAs(ctx context.Context, first Key, pk int64) (id string, err error) {
	_, err = pg.One(ctx, s.db, `SELECT id FROM towpath.run WHERE pk = $1 AND (tenant, first_id) IS NOT DISTINCT FROM ($2::text, $3::text)`,
		[]any{pk, first.Tenant, first.ID}, &id)
	return id, err
}
