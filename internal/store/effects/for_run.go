package effects

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/jobs"
)

// This file has the two statements that an effect shares with its run's journal. One stores the effect, and may
// begin its first attempt. The other saves that attempt's success. Both write what State's own methods would
// have, and leave every other case to those.

// addition is an effect that a run adds. If by has a token, its first attempt is to begin in the same commit.
type addition struct {
	*New

	by    Starter
	epoch int64

	unlessCancelled bool
}

type added struct {
	cancelled bool
	begun     bool
	due       time.Time
	callToken int64
	lastBreak int64
}

// An attempt begins here only if a job would have begun it at once. Otherwise the effect gets that job, and its run
// parks, which is how a pause of the run's own queue stops it. A run that never parks may not have heard of its cancellation.
var addSQL = runs.JointSQL[*addition, added]{
	Columns: []string{
		"id text", "effect text", "queue text", "priority smallint", "input text", "input_digest bytea", "headers text", "called boolean",
		"start_at timestamptz", "token bigint", "effect_epoch bigint", "policy text", "timeout bigint", "unless_cancelled boolean", "labels text",
	},
	Args: func(all []*addition) []any {
		return []any{
			pg.Pluck(all, func(a *addition) string { return a.ID }),
			pg.Pluck(all, func(a *addition) string { return a.Name }),
			pg.Pluck(all, func(a *addition) string { return a.Queue }),
			pg.Pluck(all, func(a *addition) int { return a.Priority }),
			pg.Pluck(all, func(a *addition) string { return string(a.Input) }),
			pg.Pluck(all, func(a *addition) []byte { return a.Digest }),
			pg.PluckText(all, func(a *addition) []byte { return a.Headers }),
			pg.PluckUnless(all, true, func(a *addition) bool { return a.Called }),
			pg.PluckTimes(all, func(a *addition) time.Time { return a.StartAt }),
			pg.Pluck(all, func(a *addition) int64 { return a.by.Token }),
			pg.Pluck(all, func(a *addition) int64 { return a.epoch }),
			policyTexts(all),
			pg.Pluck(all, func(a *addition) int64 { return a.by.Timeout.Microseconds() }),
			pg.PluckUnless(all, true, func(a *addition) bool { return a.unlessCancelled }),
			pg.PluckText(all, func(a *addition) []byte { return a.Labels }),
		}
	},
	Size: func(a *addition) int { return len(a.Input) },
	With: `
	server AS MATERIALIZED (SELECT towpath.call_token() AS call_token, coalesce((SELECT last_break FROM towpath.server WHERE only_row), 0) AS last_break),
	planned AS MATERIALIZED (
		SELECT fenced.*, server.*, nextval('towpath.effect_pk_seq') AS target, greatest(start_at, now) AS due,
		       now + timeout * interval '1 microsecond' AS deadline,
		       unless_cancelled IS NOT FALSE AND ('` + replay.TopicCancel + `' = ANY (woken) OR EXISTS (
		           SELECT FROM towpath.wake WHERE run_pk = fenced.pk AND topic = '` + replay.TopicCancel + `' OFFSET 0)) AS cancelled,
		       token <> 0 AND call_token <> 0 AND NOT ` + dispatch.PausedSQL("fenced.queue") + ` AND NOT ` + dispatch.PausedSQL("run_queue") + `
		       AND NOT ` + needsAuthorizerSQL("fenced.effect") + `
		       AND NOT ` + limits.BreakerSQL(jobs.KindEffect, "fenced.tenant", "fenced.effect") + `
		       AND CASE WHEN last_break = 0 THEN true ELSE towpath.untouched_by_breaks(pk, tenant, id) END AS begun
		FROM fenced, server),
	added AS (
		INSERT INTO towpath.effect (pk, tenant, id, name, queue, priority, input, digest, headers, run_pk, called, created_at, epoch,
		                            status, attempt, token, break_pk, owner, policy, first_sent_at, deadline, job_id, due_at, labels) OVERRIDING SYSTEM VALUE
		SELECT target, tenant, id, effect, queue, priority, input::json, input_digest, nullif(headers, '')::json, pk, called IS NOT FALSE, now, effect_epoch,
		       CASE WHEN begun THEN 'running' ELSE 'pending' END, begun::integer, token * begun::integer, last_break * begun::integer,
		       CASE WHEN begun THEN worker END, CASE WHEN begun THEN policy::json END, CASE WHEN begun THEN now END, CASE WHEN begun THEN deadline END,
		       CASE WHEN NOT begun THEN towpath.next_job_id() END, CASE WHEN NOT begun THEN due END, ` + runs.InheritedLabelsSQL + `
		FROM planned WHERE NOT cancelled ON CONFLICT (tenant, id) DO NOTHING RETURNING pk, owner, first_sent_at, deadline, job_id, queue, priority, due_at),
	began AS (
		INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline)
		SELECT pk, 1, owner, first_sent_at, deadline FROM added WHERE job_id IS NULL),
	decided AS NOT MATERIALIZED (SELECT *, target IN (SELECT pk FROM added) IS TRUE AS done FROM planned)`,
	Returns: `cancelled, begun, due, call_token, last_break, CASE WHEN NOT begun THEN (
		SELECT towpath.add_jobs('towpath_effect', array_agg(job_id), array_agg(pk), array_agg(queue), array_agg(priority), array_agg(due_at))
		FROM added WHERE job_id IS NOT NULL) END`,
	Scan: func(a *added) []any { return []any{&a.cancelled, &a.begun, &a.due, &a.callToken, &a.lastBreak, nil} },
}

// policyTexts encodes a policy once for a stretch of effects that share it.
func policyTexts(all []*addition) []string {
	texts := make([]string, len(all))
	for i, a := range all {
		if i > 0 && a.by.Policy == all[i-1].by.Policy {
			texts[i] = texts[i-1]
			continue
		}
		data, _ := json.Marshal(a.by.Policy) //nolint:errchkjson // as in policyColumn
		texts[i] = string(data)
	}
	return texts
}

// Added is the result of [Store.Add] and [Store.Begin].
type Added struct {
	// Stored says that the write's row and the effect are. If not, the run is Cancelled, or else
	// the id is taken, perhaps by an earlier try of this very write.
	Stored, Cancelled bool
	Clock             pg.Clock
	// Effect is set if the starter holds its first attempt, and must then make it, whatever the error.
	Effect *Effect
}

// Add stores an effect of the run that writes, with its job and the row that records it.
func (s *Store) Add(ctx context.Context, w *runs.Write, n New, unlessCancelled bool) (Added, error) {
	joined, err := s.additions.Do(ctx, *w, &addition{New: &n, unlessCancelled: unlessCancelled})
	if err != nil || !joined.Done {
		return Added{Cancelled: err == nil && joined.Out.cancelled}, err
	}
	s.jobs.Announce(n.Queue, joined.Out.due.Sub(joined.At))
	return Added{Stored: true, Clock: joined.Stamp(w)}, nil
}

// Begin is Add that also begins the effect's first attempt, unless a pause, an authorizer, a breaker or a break
// stands in the way. The effect must be due, and have no limit. It outlasts lost connections.
func (s *Store) Begin(ctx context.Context, w *runs.Write, n New, unlessCancelled bool, runID string, by Starter) (Added, error) {
	a := &addition{&n, by, newEpoch(), unlessCancelled}
	joined, err := s.additions.Retry(ctx, *w, a)
	if err != nil || !joined.Done {
		held, absent := s.heldBy(ctx, n.Key, by)
		return Added{Effect: held, Cancelled: err == nil && absent && joined.Out.cancelled}, err
	}
	begun := Added{Stored: true, Clock: joined.Stamp(w)}
	if !joined.Out.begun {
		s.jobs.Announce(n.Queue, 0)
		return begun, nil
	}
	begun.Effect = &Effect{
		Key: n.Key, State: State{Status: Pending, DueAt: joined.At, CallToken: joined.Out.callToken, BreakSeen: joined.Out.lastBreak},
		PK: joined.Ref, Epoch: a.epoch, Name: n.Name, Queue: n.Queue, Priority: n.Priority, Digest: n.Digest, Headers: n.Headers,
		RunPK: w.Claim.PK, RunID: runID, Called: true, CreatedAt: joined.At, ReadAt: joined.At, Asked: joined.Asked, Answered: time.Now(),
	}
	begun.Effect.Start(joined.At, by)
	return begun, nil
}

// heldBy returns an effect whose attempt a starter began in a commit that went unheard, or else nothing.
// Left to the reaper, that would be quarantined though its call was never made.
func (s *Store) heldBy(ctx context.Context, key Key, by Starter) (_ *Effect, absent bool) {
	e, err := s.Load(ctx, Selector{Key: key})
	if err != nil || e.Status != Running || e.Token != by.Token || pg.Retry(ctx, func() error { return pg.AwaitDurable(ctx, s.db) }) != nil {
		return nil, errors.Is(err, fault.NotFound)
	}
	return &e, false
}

type success struct {
	epoch     int64 // of the effect, as its attempt began
	reference string
}

// The + 0 keeps the planner from reading every first attempt through the second column of its index.
var succeedSQL = runs.JointSQL[success, struct{}]{
	Columns: []string{"effect_epoch bigint", "next_epoch bigint", "reference text"},
	Args: func(all []success) []any {
		return []any{
			pg.Pluck(all, func(s success) int64 { return s.epoch }),
			pg.Pluck(all, func(success) int64 { return newEpoch() }),
			pg.PluckUnless(all, "", func(s success) string { return fault.Text(s.reference) }),
		}
	},
	Size: func(success) int { return 0 },
	With: `
	decided AS MATERIALIZED (
		SELECT *, ref AS target,
		       (SELECT true FROM towpath.effect e WHERE e.pk = fenced.ref AND e.epoch = fenced.effect_epoch FOR NO KEY UPDATE SKIP LOCKED) IS NOT NULL AS done
		FROM fenced),
	saved AS (
		UPDATE towpath.effect e
		SET epoch = d.next_epoch, status = 'succeeded', owner = NULL, output = d.output::json, reference = nullif(d.reference, ''),
		    reported_at = d.ready_at, finished_at = d.ready_at
		FROM decided d WHERE e.pk = ANY (ARRAY[d.ref]) AND d.done),
	ended AS (
		UPDATE towpath.attempt a SET ended_at = d.ready_at, outcome = 'succeeded'
		FROM decided d WHERE a.effect_pk = ANY (ARRAY[d.ref]) AND a.number + 0 = 1 AND d.done)`,
	Returns: `NULL`,
	Scan:    func(*struct{}) []any { return []any{nil} },
}

// Succeed saves the success of the attempt that Begin returned, with the row in which its run records that. The row gives
// the result and its time. If anybody else has changed or locked the effect, nothing is stored.
func (s *Store) Succeed(ctx context.Context, w *runs.Write, begun *Effect, reference string) (_ pg.Clock, stored bool, _ error) {
	joined, err := s.successes.Do(ctx, *w, success{begun.Epoch, reference})
	if err != nil || !joined.Done {
		return pg.Clock{}, false, err
	}
	s.bus.PublishSoon(begun.hint())
	return joined.Stamp(w), true, nil
}
