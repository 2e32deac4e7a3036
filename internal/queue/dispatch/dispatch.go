package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// Job is one delivery of a job.
type Job struct {
	ID    int64
	Row   int64
	Queue string

	source Source
	client *Client
	row    *rivertype.JobRow
}

// Handler works the jobs of one kind. An error puts the job back for a while,
// unless it comes from [Job.Discard] or the job is periodic.
type Handler func(ctx context.Context, job Job) error

// Handle sets the handler of a kind.
func (c *Client) Handle(kind jobs.Kind, h Handler) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handlers[kind] = h
}

type rowOf struct {
	kind jobs.Kind
	pk   int64
}

// Working reports whether this process is working on a row, for a job or in place.
func (c *Client) Working(row Name, pk int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byRow[rowOf{row.Kind, pk}] > 0 || c.byName[row] > 0
}

func (c *Client) dispatch(ctx context.Context, row *rivertype.JobRow, pk int64, source Source) error {
	key := rowOf{jobs.Kind(row.Kind), pk}
	c.mu.Lock()
	handler := c.handlers[key.kind]
	c.byID[row.ID]++
	c.byRow[key]++
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		release(c.byID, row.ID)
		release(c.byRow, key)
	}()

	job := Job{ID: row.ID, Row: pk, Queue: row.Queue, client: c, row: row, source: source}
	if handler == nil {
		if job.Periodic() {
			return nil
		}
		return river.JobSnooze(job.backoff())
	}
	err := c.inSlot(ctx, job, handler)
	if discarded, ok := errors.AsType[discardError](err); ok {
		return discarded.error
	}
	if _, snoozed := errors.AsType[*rivertype.JobSnoozeError](err); snoozed || err == nil {
		return err
	}
	if ctx.Err() != nil {
		return river.JobSnooze(0)
	}
	if job.Periodic() { // put back, these would pile up for as long as the trouble lasts
		c.log.Warn("periodic job failed, and its work is left to the next", zap.String("kind", row.Kind), zap.Error(err))
		return nil
	}
	c.log.Warn("job put back", zap.String("kind", row.Kind), zap.Int64("job", row.ID), zap.Error(err))
	return river.JobSnooze(job.backoff())
}

func release[K comparable](counts map[K]int, key K) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}

type discardError struct{ error }

// Discard returns the error with which a handler ends its job as discarded, so
// that River's tools show a dead letter as one.
func (Job) Discard(reason error) error { return discardError{reason} }

// PutBack returns the error with which a handler leaves its job to a worker that
// handles name. It also reports whether there is such a worker now.
func (j Job) PutBack(ctx context.Context, name string) (handled bool, snooze error) {
	_, err := pg.One(ctx, j.client.db, `SELECT EXISTS (SELECT FROM towpath.worker_lease WHERE $1 = ANY (handles))`,
		[]any{j.row.Kind + ":" + name}, &handled)
	if err != nil {
		return true, err
	}
	if handled {
		// If that worker is busy, or not on this queue, the job must not spin here.
		return true, river.JobSnooze(j.backoff() / 8)
	}
	return false, river.JobSnooze(j.backoff())
}

// backoff grows with the times that the job has been put back, from 250 ms to 16 s.
func (j Job) backoff() time.Duration {
	var metadata struct {
		Snoozes uint `json:"snoozes"`
	}
	_ = json.Unmarshal(j.row.Metadata, &metadata) // no count is a count of 0
	d := 250 * time.Millisecond << min(metadata.Snoozes, 6)
	return d/2 + rand.N(d/2)
}
