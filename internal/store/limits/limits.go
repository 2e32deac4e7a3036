// Package limits holds work back: it owns the lines in which runs, effects and plans wait
// for a turn, the circuit breakers on those lines, and the pausing of queues.
//
// A line is the work of one tenant, definition and key. A member that waits has no
// job. Whatever ends a turn advances the line in the same commit, which gives the
// next member its job. That takes several statements under the line's lock, so it is
// done by the functions of 70_limits.sql and 31_plan_limits.sql, where no frozen worker can keep the lock.
package limits

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/jobs"
)

// Turn is where a member of a line stands. It is empty for any other row.
type Turn string

// The turns.
const (
	Waiting Turn = "waiting"
	Taken   Turn = "taken"
)

// Limit is what each line of a definition allows. A zero field is no limit.
type Limit struct {
	AtOnce int
	Rate   int // attempts in any Period
	Period time.Duration
}

// Any reports whether there is a limit.
func (l Limit) Any() bool { return l != Limit{} }

// KeyFunc works out a key from a stored input. A nil one gives all work the same key.
type KeyFunc func(input []byte) (string, error)

// Member is a run or an effect that asks for a turn.
type Member struct {
	PK      int64
	Line    string
	Circuit Circuit

	name, note string
}

// NewMember finds the line that a row belongs in. It calls users' code.
func NewMember(kind jobs.Kind, pk int64, tenant, name string, input []byte, keyOf KeyFunc) (m Member, err error) {
	var key string
	m = Member{PK: pk, name: name, note: fmt.Sprintf("waiting for its turn under the limit of %q", name)}
	if keyOf != nil {
		defer func() {
			if p := recover(); p != nil {
				err = fault.New(fault.Panic, "the PerKey function of %q panicked: %v", name, p)
			}
		}()
		if key, err = keyOf(input); err != nil {
			return m, fmt.Errorf("the key of %q cannot be worked out from its input: %w", name, err)
		}
		m.note += fmt.Sprintf(" for key %.200q", key)
	}
	m.Circuit = Circuit{kind, tenant, name, key}
	m.Line = m.Circuit.lineID()
	return m, nil
}

// BehindBreaker has the member's note say that it waits for a breaker, as towpath.breaker_note does.
func (m *Member) BehindBreaker() {
	m.note = fmt.Sprintf("waiting for the circuit breaker of %q to close", m.name)
}

// LineID names the line of one tenant, definition and key.
func LineID(kind jobs.Kind, tenant, name, key string) string {
	return payload.Hash(string(kind), tenant, name, key)
}

// Called are the jobs that advancing some lines added. It scans the result of advance_lines, as text.
type Called []struct {
	Queue string        `json:"queue"`
	Wait  time.Duration `json:"wait"`
}

// Scan implements sql.Scanner. Each row of a statement repeats the value, or has NULL.
func (c *Called) Scan(src any) error {
	if text, ok := src.(string); ok && *c == nil {
		return json.Unmarshal([]byte(text), c)
	}
	return nil
}

// Announce tells workers of the jobs, once q has committed.
func (c *Called) Announce(ctx context.Context, client *dispatch.Client, q pg.Querier) {
	for _, job := range *c {
		client.AnnounceAfter(ctx, q, job.Queue, job.Wait)
	}
}

// Join puts members in their lines, in order. It returns the PKs of those that met
// a lock, and must ask again. A row that is no longer due for a turn is left alone.
func Join(ctx context.Context, db *pg.DB, client *dispatch.Client, kind jobs.Kind, members []Member) (deferred []int64, err error) {
	if len(members) == 0 {
		return nil, nil
	}
	pks := pg.Pluck(members, func(m Member) int64 { return m.PK })
	var called Called
	_, err = pg.One(ctx, db, `SELECT deferred, jobs::text FROM towpath.join_lines($1, $2::bigint[], $3::text[], $4::text[], $5::text[])`, []any{
		string(kind), pks,
		pg.Pluck(members, func(m Member) string { return m.Line }),
		pg.Pluck(members, func(m Member) string { return m.name }),
		pg.Pluck(members, func(m Member) string { return m.note }),
	}, &deferred, &called)
	if pg.Contended(err) { // two workers made the same line at once
		return pks, nil
	}
	called.Announce(ctx, client, db)
	return deferred, err
}

// Store reads and writes limits.
type Store struct {
	db      *pg.DB
	jobs    *dispatch.Client
	effects *batch.Batcher[Member, struct{}]
}

// NewStore returns a Store.
func NewStore(db *pg.DB, client *dispatch.Client) *Store {
	s := &Store{db: db, jobs: client}
	s.effects = batch.New(func(ctx context.Context, members []Member, results []batch.Result[struct{}]) error {
		deferred, err := Join(ctx, db, client, jobs.KindEffect, members)
		for i, m := range members {
			if slices.Contains(deferred, m.PK) {
				results[i].Err = batch.ErrBusy
			}
		}
		return err
	}, nil)
	return s
}

// JoinEffect puts an effect in its line.
func (s *Store) JoinEffect(ctx context.Context, m Member) error {
	_, err := s.effects.Retry(ctx, m)
	return err
}

// Advance gives out whatever turns a line has free.
func (s *Store) Advance(ctx context.Context, line int64) error {
	return s.advance(ctx, `SELECT towpath.advance_lines(ARRAY[$1::bigint], '{}')::text`, line)
}

func (s *Store) advance(ctx context.Context, statement string, args ...any) error {
	for retry := 0; ; retry++ {
		var called Called
		_, err := pg.One(ctx, s.db, statement, args, &called)
		if !pg.Contended(err) || pg.Pause(ctx, retry, time.Second) != nil {
			called.Announce(ctx, s.jobs, s.db)
			return err
		}
	}
}
