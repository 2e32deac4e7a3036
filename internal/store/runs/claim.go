package runs

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/replay"
)

// Verdict is what became of a job's attempt to claim its run.
type Verdict string

// The verdicts. With any other, the job has nothing left to do.
const (
	Owned     Verdict = "owned"
	Unhandled Verdict = "unhandled" // only Workflow is set
	Suspect   Verdict = "suspect"   // it may be what kills workers, so it is claimed only to run alone; only Crashes is set
	Large     Verdict = "large"     // it is claimed only once there is room for its values; only Workflow and the sizes are set

	Ended Verdict = "ended" // it has left messages for a successor: see HandOver

	unasked Verdict = "unasked" // it must ask for a turn first; only Workflow and Tenant are set
)

// Claimed is the result of a claim.
type Claimed struct {
	Verdict Verdict
	Claim   lease.Claim
	Run     replay.Run
	Clock   pg.Clock

	// LastEpoch is that of the claim before, or 0 if there was none.
	LastEpoch int64
	// Parked says that the last owner had dealt with everything but Topics.
	Parked bool
	Topics []string
	// OutOfTurn says that it is claimed only to be cancelled, so its code must not run.
	OutOfTurn bool
	// Crashes counts those that it has been through in a row, with no progress.
	Crashes int
	// These are in bytes. The result is the largest in its journal.
	InputSize, ResultSize int
}

// LargeFrom is the size in bytes from which an input or a result makes work large.
const LargeFrom = 128 << 10

// ClaimRequest asks for a run.
type ClaimRequest struct {
	PK, Job int64
	Alone   bool // no other suspect is running in this process
	HasRoom bool // for its values, however large
	// LargeWorkflows are those whose runs count as large whatever they have stored so far.
	LargeWorkflows []string

	again bool // an earlier try may have committed unheard
}

// NoJob stands for the job of a request that has none. Such a request leaves a paused queue's runs alone.
func NoJob() int64 { return -1 - rand.Int64N(1<<62) }

// Handle sets the workflows whose runs this process claims.
func (s *Store) Handle(workflows []string) { s.handled = workflows }

// Claim takes the job's run if there is a reason to run it. If the run has an
// owner, its news is left as a mark for that owner instead. A run under a limit
// joins its line first, and is taken only if it has a turn. A suspect is taken only if it will be alone.
func (s *Store) Claim(ctx context.Context, r ClaimRequest) (*Claimed, error) {
	for {
		claimed, err := s.tryClaim(ctx, r)
		switch {
		case err != nil:
			return nil, err
		case claimed == nil:
			return &Claimed{}, nil
		case claimed.Verdict != unasked:
			return claimed, nil
		}
		if _, err := s.turns.Retry(ctx, turnRequest{group{claimed.Run.Tenant, claimed.Run.Workflow}, r.PK}); err != nil {
			return nil, err
		}
	}
}

func (s *Store) tryClaim(ctx context.Context, r ClaimRequest) (*Claimed, error) {
	claimed, err := s.claims.Do(ctx, r)
	if err != nil {
		r.again = true
		return s.claims.Retry(ctx, r)
	}
	return claimed, nil
}

// NoteUnhandled shows on a run that it waits for a worker.
func (s *Store) NoteUnhandled(ctx context.Context, pk int64, note string) error {
	return pg.Exec(ctx, s.db, `UPDATE towpath.run SET note = $2 WHERE pk = $1
		AND status || '' IN ('pending', 'waiting') -- the || keeps the planner from walking the index on status
		AND note IS DISTINCT FROM $2`, pk, note)
}

// An epoch comes from the clock, so that none is used twice, even if the database forgets the last.
const newEpochSQL = `(date_part('epoch', clock_timestamp()) * 1e6)::bigint`

// seedSQL reads the seed of the run r: see 42_run_keys.sql.
const seedSQL = `CASE WHEN r.seeded_by_time THEN '' ELSE concat(
	(SELECT installation FROM towpath.server WHERE only_row), ':',
	(SELECT uses FROM towpath.used_run_id WHERE hash = towpath.run_id_hash(r.tenant, r.id))) END`

// A blocked run is taken only to be cancelled, or on news if it was blocked for its child's slot.
// Its other wakes are dropped, since it looks at everything again when it is retried.
// A run that is left to another job or worker keeps its wakes.
var claimSQL = `
	WITH locked AS (
		SELECT job.*, run.*, run.workflow = ANY ($6::text[]) AS limited, CASE
			WHEN run.status NOT IN ('pending', 'waiting', 'blocked') THEN CASE WHEN run.status <> 'running' AND ` + leftForSuccessorSQL("job.pk") + ` THEN 'ended' END
			WHEN run.status = 'blocked' AND NOT run.starved AND (SELECT true FROM towpath.wake WHERE run_pk = job.pk AND topic = 'cancel' LIMIT 1) IS NULL THEN NULL
			WHEN run.workflow <> ALL ($5::text[]) THEN 'unhandled'
			WHEN run.crashes >= $8::integer AND job.alone IS NOT TRUE THEN 'suspect'
			WHEN job.id < 0 AND ` + dispatch.PausedSQL("run.queue") + ` THEN 'paused'
			WHEN job.has_room IS NOT TRUE AND (greatest(input_size, largest_result) >= $10::integer OR run.workflow = ANY ($11::text[])) THEN 'large'
		END AS left_as
		FROM unnest($1::bigint[], $2::bigint[], $3::boolean[], $7::boolean[], $9::boolean[]) WITH ORDINALITY AS job(pk, id, again, alone, has_room, n)
		LEFT JOIN LATERAL (
			SELECT status, workflow, tenant, owner, job_id, due_at, turn, cancelled, crashes, epoch, queue, largest_result,
			       CASE WHEN status IN ('pending', 'waiting', 'blocked') THEN towpath.read_size(input) END AS input_size,
			       CASE WHEN status = 'blocked' THEN towpath.blocked_for_a_slot(error) END AS starved FROM towpath.run
			WHERE pk = job.pk FOR NO KEY UPDATE SKIP LOCKED) run ON true),
	news AS (
		-- A removed run's wakes go too, or the sweep would give them new jobs for ever.
		DELETE FROM towpath.wake WHERE run_pk = ANY (ARRAY(
			SELECT pk FROM locked WHERE CASE WHEN status IS NULL
				THEN (SELECT true FROM towpath.run WHERE pk = locked.pk) IS NULL ELSE left_as IS NULL END))
		RETURNING run_pk, topic),
	decided AS MATERIALIZED (
		SELECT locked.*, topics, CASE
			WHEN status IS NULL THEN (SELECT 'busy' FROM towpath.run WHERE pk = locked.pk)
			WHEN left_as IS NOT NULL THEN left_as
			WHEN status = 'running' AND again AND owner = $4 AND job_id = locked.id THEN 'owned'
			WHEN status = 'blocked' AND ('cancel' = ANY (topics) OR (starved AND topics <> '{}')) THEN 'owned'
			WHEN status = 'running' AND topics <> '{}' THEN 'marked'
			WHEN limited AND turn = 'unasked' AND status = 'pending' AND due_at <= towpath.clock()
			     AND NOT cancelled AND 'cancel' <> ALL (topics) THEN 'unasked'
			WHEN status IN ('pending', 'waiting') AND (due_at <= towpath.clock() OR 'cancel' = ANY (topics)) THEN 'owned'
			WHEN status = 'waiting' AND topics <> '{}' THEN 'owned'
		END AS verdict
		FROM locked, LATERAL (SELECT ARRAY(SELECT DISTINCT topic FROM news WHERE run_pk = locked.pk) OFFSET 0) AS t(topics)),
	marked AS (
		UPDATE towpath.run r SET woken = r.woken || d.topics, cancelled = r.cancelled OR 'cancel' = ANY (d.topics)
		FROM decided d WHERE r.pk = ANY (ARRAY[d.pk]) AND d.verdict = 'marked'),
	owned AS (
		UPDATE towpath.run r
		SET status = 'running', owner = $4, job_id = d.id, due_at = NULL, note = NULL, error = NULL,
		    epoch = greatest(r.epoch + 1, ` + newEpochSQL + `),
		    woken = '{}', woken_seen = 0, cancelled = r.cancelled OR 'cancel' = ANY (d.topics),
		    started_at = coalesce(r.started_at, towpath.clock()), turn = CASE WHEN d.limited OR r.turn <> 'unasked' THEN r.turn END
		FROM decided d WHERE r.pk = ANY (ARRAY[d.pk]) AND d.verdict = 'owned'
		RETURNING d.n, d.verdict, r.workflow, d.status = 'waiting' AS parked, d.topics, r.epoch, d.epoch, r.tenant, r.id, r.crashes,
		          r.input::text, r.headers::text, r.generation, r.journal_from, r.cancelled, coalesce(r.turn <> 'taken', false),
		          r.parent_pk IS NOT NULL AND NOT r.detached, ` + seedSQL + `, coalesce(r.forked_from, ''),
		          r.created_at, r.scheduled_at, r.deadline, CASE WHEN d.job_id <> d.id THEN towpath.drop_job(d.job_id)::text END, 0, 0)
	SELECT *, towpath.clock() FROM owned
	UNION ALL
	SELECT n, verdict, coalesce(workflow, ''), false, NULL, 0, 0, coalesce(tenant, ''), '', coalesce(crashes, 0), NULL, NULL, 0, 0, false, false, false, '', '',
	       NULL, NULL, NULL, NULL, coalesce(input_size, 0), coalesce(largest_result, 0), NULL
	FROM decided WHERE verdict <> 'owned'`

func (s *Store) claim(ctx context.Context, all []ClaimRequest, results []batch.Result[*Claimed]) error {
	// The first job of a run speaks for the others in its batch: their news committed before they were fetched.
	// A request with no job speaks for none, since it gives up more easily.
	var firsts []int
	firstJob := make(map[int64]int64, len(all))
	for i, r := range all {
		switch job, seen := firstJob[r.PK]; {
		case !seen:
			firstJob[r.PK], firsts = r.Job, append(firsts, i)
		case r.again, r.Alone, r.HasRoom, job < 0 && r.Job > 0:
			results[i].Err = batch.ErrBusy
		}
	}
	owner := s.jobs.River.ID()
	var marked []int64
	err := s.db.Query(ctx, claimSQL, []any{
		pg.Pluck(firsts, func(i int) int64 { return all[i].PK }),
		pg.Pluck(firsts, func(i int) int64 { return all[i].Job }),
		pg.Pluck(firsts, func(i int) bool { return all[i].again }),
		owner, append([]string{}, s.handled...), append([]string{}, s.limited...),
		pg.PluckUnless(firsts, false, func(i int) bool { return all[i].Alone }), SuspectFrom,
		pg.PluckUnless(firsts, false, func(i int) bool { return all[i].HasRoom }), LargeFrom, append([]string{}, all[len(all)-1].LargeWorkflows...),
	}, func(row pg.Row) error {
		var n int
		var c Claimed
		var now time.Time
		r := &c.Run
		if err := row.Scan(&n, (*string)(&c.Verdict), &r.Workflow, &c.Parked, &c.Topics, &c.Claim.Epoch, &c.LastEpoch, &r.Tenant, &r.ID, &c.Crashes,
			&r.Input, &r.Headers, &r.Generation, &r.JournalFrom, &r.Cancelled, &c.OutOfTurn, &r.Attached, &r.Seed, &r.ForkedFrom,
			pg.Time(&r.CreatedAt), pg.Time(&r.ScheduledAt), pg.Time(&r.Deadline), nil, &c.InputSize, &c.ResultSize, pg.Time(&now)); err != nil {
			return err
		}
		i := firsts[n-1]
		c.Claim.PK, c.Claim.Owner, c.Clock = all[i].PK, owner, pg.ClockAt(now, time.Now())
		results[i].Value = &c
		switch c.Verdict {
		case "busy":
			results[i].Err = batch.ErrBusy
		case "marked":
			marked = append(marked, all[i].PK)
		default:
		}
		return nil
	})
	for _, pk := range marked {
		s.bus.Publish(OwnerHint(pk))
	}
	return err
}
