package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/listing"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// RunStatus is where a run stands. It is spelled the same in Go, SQL and JSON.
type RunStatus string

// The statuses of a run.
const (
	RunPending    = RunStatus(runs.Pending)    // waits for a worker, or for its start time
	RunRunning    = RunStatus(runs.Running)    // a worker has it
	RunWaiting    = RunStatus(runs.Waiting)    // waits for time, a signal, an event, a child or an effect
	RunBlocked    = RunStatus(runs.Blocked)    // its code needs repair; see Error
	RunCompleted  = RunStatus(runs.Completed)  // returned a result
	RunFailed     = RunStatus(runs.Failed)     // returned an error
	RunCancelled  = RunStatus(runs.Cancelled)  // was cancelled or timed out, and returned that error
	RunTerminated = RunStatus(runs.Terminated) // was stopped at once
)

// RunInfo is a run as it stood at one moment.
type RunInfo struct {
	Tenant   string          `json:"tenant"`
	ID       string          `json:"id"`
	Workflow string          `json:"workflow"`
	Status   RunStatus       `json:"status"`
	Input    json.RawMessage `json:"input,omitempty"`  // of the current generation; not in lists
	Output   json.RawMessage `json:"output,omitempty"` // not in lists
	Error    *Error          `json:"error,omitempty"`  // why it is blocked, or did not complete
	// Note says what needs attention: that no worker handles the run, or that a compensation failed.
	Note string `json:"note,omitempty"`

	Queue      string  `json:"queue"`
	Priority   int     `json:"priority"`
	Headers    Headers `json:"headers,omitempty"`
	Labels     Labels  `json:"labels,omitempty"`
	ParentID   string  `json:"parent_id,omitempty"`
	ForkedFrom string  `json:"forked_from,omitempty"` // the id of its source, if it is a fork
	Generation int     `json:"generation"`            // from 1; ContinueAsNew adds one
	Worker     string  `json:"worker,omitempty"`      // while it is running

	CreatedAt   time.Time `json:"created_at"`
	ScheduledAt time.Time `json:"scheduled_at"`
	StartedAt   time.Time `json:"started_at,omitzero"`
	FinishedAt  time.Time `json:"finished_at,omitzero"`
	ErasedAt    time.Time `json:"erased_at,omitzero"`
}

func runInfo(i runs.Info) RunInfo {
	return RunInfo{
		Tenant: i.Tenant, ID: i.ID, Workflow: i.Run.Workflow, Status: RunStatus(i.Status),
		Input: i.Input, Output: i.Output, Error: fault.Decode(i.Error), Note: i.Note,
		Queue: i.Queue, Priority: i.Priority, Headers: runner.DecodeHeaders(i.Headers), ParentID: i.ParentID,
		Generation: i.Generation, Worker: i.Worker,
		CreatedAt: i.CreatedAt, ScheduledAt: i.ScheduledAt, StartedAt: i.StartedAt, FinishedAt: i.FinishedAt,
		Labels: runner.DecodeHeaders(i.Labels), ErasedAt: i.ErasedAt, ForkedFrom: i.ForkedFrom,
	}
}

// GetRun returns a run, or [ErrNotFound].
func (e *Engine) GetRun(ctx context.Context, id string) (*RunInfo, error) {
	key, err := e.runKey(ctx, nil, id)
	if err != nil {
		return nil, err
	}
	info, err := e.stores().Runs.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	return new(runInfo(info)), nil
}

// RunFilter selects runs. A zero field selects all.
type RunFilter struct {
	Workflow      string
	Statuses      []RunStatus // any of these
	IDPrefix      string
	ParentID      string
	Labels        Labels    // all of these
	CreatedAfter  time.Time // at or after
	CreatedBefore time.Time

	Limit  int    // 100 by default, and at most 1,000
	Cursor string // from the page before
}

// ListRuns returns a page of the tenant's runs, newest first, and the cursor of the next page if there is one.
func (e *Engine) ListRuns(ctx context.Context, f RunFilter) (page []RunInfo, next string, err error) {
	filter := runs.Filter{
		Workflow: f.Workflow, IDPrefix: f.IDPrefix, ParentID: f.ParentID, CreatedAfter: f.CreatedAfter, CreatedBefore: f.CreatedBefore,
	}
	p, err := listing.NewPager(f.Limit, f.Cursor, f.Workflow, f.IDPrefix, f.ParentID)
	if err != nil {
		return nil, "", err
	}
	if filter.Labels, err = payload.EncodeLabels(f.Labels); err != nil {
		return nil, "", err
	}
	if filter.Statuses, err = listing.CheckStatuses(f.Statuses, runs.Statuses); err != nil {
		return nil, "", err
	}
	if filter.Tenant, err = store.Enter(ctx, e, nil); err != nil {
		return nil, "", err
	}
	filter.Before, filter.BeforeAt, filter.Limit = p.Before, p.BeforeAt, p.Limit+1
	infos, err := e.stores().Runs.List(ctx, filter)
	if err != nil {
		return nil, "", fmt.Errorf("list runs: %w", err)
	}
	infos, next = listing.Cut(p, infos, func(i runs.Info) (int64, time.Time) { return i.PK, i.CreatedAt })
	return pg.Pluck(infos, runInfo), next, nil
}
