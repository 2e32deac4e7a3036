package plans

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/jobs"
)

// Checkpoints is one plan's row as a checkpoint.Store. Each save also gives the
// row the owner, the job, the turn or the wake that its new status calls for.
type Checkpoints struct {
	*Store

	tx    *pg.Tx
	plan  Plan
	first *checkpoint.Saved

	last atomic.Pointer[Save]
}

// Save is a plan's row as it was last saved or loaded.
type Save struct {
	revision int64
	state    []byte

	// Of a save only.
	Clock         pg.Clock
	CallToken     int64 // 0 if calls had to wait for a new server's inquiry
	HadBreak      bool
	BehindBreaker bool // a breaker holds calls of its name, so its next step needs a turn
}

// Last returns what the last save or load found.
func (c *Checkpoints) Last() Save { return *cmp.Or(c.last.Load(), &Save{}) }

// ErrRewound means that the database has lost checkpoints that had been saved.
var ErrRewound = errors.New("the database has lost commits of this plan")

// Checkpoints returns the store of one plan, whose first Load gives that very
// reading. So a caller that has judged the plan by it cannot go on to act on another.
// With a nil tx, each save commits by itself.
func (s *Store) Checkpoints(tx *pg.Tx, p Plan) *Checkpoints {
	return &Checkpoints{Store: s, tx: tx, plan: p, first: &p.Saved}
}

// Current is Checkpoints with no transaction, for a caller whose reading may be out of date.
func (s *Store) Current(p Plan) checkpoint.Store { return &Checkpoints{Store: s, plan: p} }

// do outlasts lost connections, where there is no transaction to lose with them.
func (c *Checkpoints) do(ctx context.Context, try func(pg.Querier) error) error {
	if c.tx != nil {
		return try(c.tx)
	}
	return pg.Retry(ctx, func() error { return try(c.db) })
}

func (c *Checkpoints) Load(ctx context.Context, _ string) (saved checkpoint.Saved, err error) {
	if first := c.first; first != nil {
		// A clock that lagged would let a step send after its stored deadline.
		c.first, first.Now = nil, first.Now.Add(time.Since(c.plan.asked))
		c.last.Store(&Save{revision: first.Revision, state: first.State})
		return *first, nil
	}
	found := false
	err = c.do(ctx, func(q pg.Querier) (err error) {
		found, err = pg.One(ctx, q, `SELECT epoch, state::text, towpath.clock() FROM towpath.plan WHERE pk = $1 AND created_at = $2`,
			[]any{c.plan.PK, c.plan.CreatedAt}, &saved.Revision, (*[]byte)(&saved.State), &saved.Now)
		return err
	})
	switch {
	case err != nil:
	case !found:
		err = c.plan.notFound()
	case saved.Revision < c.Last().revision:
		err = ErrRewound
	default:
		c.last.Store(&Save{revision: saved.Revision, state: saved.State})
	}
	return saved, err
}

func (c *Checkpoints) Results(ctx context.Context, _ string) ([]json.RawMessage, error) {
	var results [][]byte
	err := c.do(ctx, func(q pg.Querier) (err error) {
		results, err = pg.Column[[]byte](ctx, q, `SELECT result::text FROM towpath.plan_result WHERE plan_pk = (SELECT pk FROM towpath.plan WHERE pk = $1 AND created_at = $2) ORDER BY number`,
			c.plan.PK, c.plan.CreatedAt)
		return err
	})
	return pg.Pluck(results, func(r []byte) json.RawMessage { return r }), err
}

// The owner is whoever made the plan running. Another's change to a running plan leaves it as it is.
// A database that has lost commits uses PKs and revisions again, so the row must also hold the very state that was read.
var saveSQL = `
	WITH old AS (
		SELECT pk, job_id AS old_job, due_at IS NOT NULL AND $3 <> 'running' AS unneeded,
		       due, CASE WHEN due IS NOT NULL THEN towpath.add_job('towpath_plan', pk, queue, priority, due) END AS new_job
		FROM (SELECT * FROM towpath.plan WHERE pk = $1 AND epoch = $2 AND created_at = $12 AND coalesce(state::text, '') = $13
		      FOR NO KEY UPDATE) locked,
		     (SELECT CASE WHEN $3 = 'pending' THEN greatest($5::timestamptz, towpath.clock()) END) AS next(due)),
	saved AS (
		UPDATE towpath.plan p
		SET epoch = epoch + 1, status = $3, state = $4::text::json, due_at = due, job_id = new_job, note = nullif($10, ''),
		    owner = CASE WHEN $3 = 'running' THEN coalesce(owner, $6) END, finished_at = CASE WHEN $7 THEN towpath.clock() END,
		    unknown_at = CASE WHEN $3 = 'unknown' THEN towpath.clock() END
		FROM old WHERE p.pk = $1 RETURNING p.pk, p.tenant, p.name, p.run_pk, p.turn, old_job, unneeded),
	added AS (
		INSERT INTO towpath.plan_result (plan_pk, number, result) SELECT pk, $8::integer, nullif($9, '')::json FROM saved WHERE $9 <> '')
	SELECT towpath.clock(), coalesce(CASE WHEN $7 THEN towpath.wake_run(run_pk, '` + topicPrefix + `' || pk) END, ''),
	       CASE WHEN unneeded THEN towpath.drop_job(old_job)::text END,
	       CASE WHEN turn IS NOT NULL THEN towpath.update_plan_turn(pk, $11::boolean, $5)::text END,
	       towpath.call_token(), (SELECT last_break IS NOT NULL FROM towpath.server WHERE only_row),
	       ` + limits.BreakerSQL(jobs.KindPlan, "saved.tenant", "saved.name") + `
	FROM saved`

func (c *Checkpoints) Save(ctx context.Context, _ string, expected int64, cp checkpoint.Checkpoint) (saved bool, err error) {
	info := cp.Info
	err = c.do(ctx, func(q pg.Querier) (err error) {
		var now time.Time
		var runQueue string
		var called limits.Called
		last := &Save{revision: expected + 1, state: cp.State}
		saved, err = pg.One(ctx, q, saveSQL, []any{
			c.plan.PK, expected, string(info.Status), string(cp.State), pg.NullTime(info.NotBefore), c.jobs.River.ID(),
			info.Status.Final(), info.Done, string(cp.Result), info.Note, info.Status == checkpoint.Running && info.Begun,
			c.plan.CreatedAt, string(c.Last().state),
		}, &now, &runQueue, nil, &called, &last.CallToken, &last.HadBreak, &last.BehindBreaker)
		if err != nil {
			return err
		}
		if !saved {
			// An earlier try may be what changed the row, and a call may be made on the strength of it.
			return pg.AwaitDurable(ctx, q)
		}
		last.Clock = pg.ClockAt(now, time.Now())
		c.last.Store(last)
		if info.Status == checkpoint.Pending {
			c.jobs.AnnounceAfter(ctx, q, c.plan.Queue, max(info.NotBefore.Sub(now), 0))
		}
		called.Announce(ctx, c.jobs, q)
		c.jobs.AnnounceAfter(ctx, q, runQueue, 0)
		if info.Status.Final() {
			q.After(ctx, func() { c.bus.Publish(c.plan.Hint()) })
		}
		return nil
	})
	return saved, err
}

// Stored returns a plan for its runner. It keeps the items as they were stored, so that a new build's types cannot change the plan's digest.
func Stored[Result any](p Plan) (checkpoint.Plan[json.RawMessage, Result], error) {
	items, err := payload.Decode[[]json.RawMessage](p.Items)
	return checkpoint.Plan[json.RawMessage, Result]{Key: p.ID, Items: items, Settings: p.Name}, err
}
