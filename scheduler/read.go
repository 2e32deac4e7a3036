package scheduler

import (
	"context"
	"encoding/json"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/schedules"
)

// Info is a schedule as it stands.
type Info struct {
	Tenant   string          `json:"tenant"`
	ID       string          `json:"id"`
	Workflow string          `json:"workflow"`
	Input    json.RawMessage `json:"input,omitzero"` // left out of a list
	Spec     Spec            `json:"spec"`           // with its defaults filled in
	Paused   bool            `json:"paused"`
	NextAt   time.Time       `json:"next_at,omitzero"` // the next tick, without jitter; zero after the last
	Waiting  int             `json:"waiting"`          // ticks that are waiting for their turn

	LastRunID     string           `json:"last_run_id,omitzero"`
	LastRunStatus engine.RunStatus `json:"last_run_status,omitzero"` // empty once retention has deleted that run
}

func infoOf(i schedules.Info) Info {
	return Info{
		Tenant: i.Tenant, ID: i.ID, Workflow: i.Workflow, Input: i.Input, Spec: specOf(i.Spec), Paused: i.Paused,
		NextAt: i.NextTick, Waiting: i.Waiting, LastRunID: i.LastRunID, LastRunStatus: engine.RunStatus(i.LastStatus),
	}
}

// Get returns a schedule, or [engine.ErrNotFound].
func Get(ctx context.Context, e *engine.Engine, id string) (*Info, error) {
	table, key, err := enter(ctx, e, id)
	if err != nil {
		return nil, err
	}
	info, err := table.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	return new(infoOf(info)), nil
}

// List returns the tenant's schedules, by id.
func List(ctx context.Context, e *engine.Engine) ([]Info, error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err != nil {
		return nil, err
	}
	all, err := store.Of(e).Schedules.List(ctx, tenant)
	if err != nil {
		return nil, err
	}
	return pg.Pluck(all, infoOf), nil
}

// History is a schedule's newest 1,000 records of each kind, oldest first.
type History struct {
	Skips   []Skip   `json:"skips"`
	Actions []Action `json:"actions"`
}

// Skip records a tick that started no run. Of more than 100 that are skipped
// together, all but the newest 100 share one record.
type Skip struct {
	At         time.Time  `json:"at"`
	Through    time.Time  `json:"through"` // the same as At, unless Count is over 1
	Count      int        `json:"count"`
	Reason     SkipReason `json:"reason"`
	RecordedAt time.Time  `json:"recorded_at"`
}

// SkipReason is why a tick started no run.
type SkipReason string

// The reasons for a skip.
const (
	SkipOverlap   SkipReason = "overlap"   // an earlier run was unfinished
	SkipMissed    SkipReason = "missed"    // no worker got to it in time, and the catch-up policy left it out
	SkipPaused    SkipReason = "paused"    // the schedule was paused
	SkipReplaced  SkipReason = "replaced"  // a newer tick took its place, under OverlapCancel
	SkipBacklog   SkipReason = "backlog"   // 10,000 ticks were waiting already
	SkipDeleted   SkipReason = "deleted"   // the schedule was deleted first
	SkipConflict  SkipReason = "conflict"  // other work has its run's id
	SkipUnhandled SkipReason = "unhandled" // no worker has ever handled the workflow that SetByName named
)

// Action records a change to a schedule: set, pause, resume, trigger, backfill or delete.
type Action struct {
	Action string    `json:"action"`
	Detail string    `json:"detail,omitempty"` // a trigger's run id, or a backfill's range
	Actor  string    `json:"actor,omitempty"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at"`
}

// GetHistory returns a schedule's records. They outlive its deletion by 30 days.
func GetHistory(ctx context.Context, e *engine.Engine, id string) (*History, error) {
	table, key, err := enter(ctx, e, id)
	if err != nil {
		return nil, err
	}
	skips, actions, err := table.Records(ctx, key)
	if err != nil {
		return nil, err
	}
	return &History{
		Skips:   pg.Pluck(skips, func(s schedules.Skip) Skip { return Skip{s.First, s.Last, s.Count, SkipReason(s.Reason), s.RecordedAt} }),
		Actions: pg.Pluck(actions, func(a schedules.Action) Action { return Action(a) }),
	}, nil
}
