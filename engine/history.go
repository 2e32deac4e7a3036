package engine

import (
	"context"
	"encoding/json"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// History is a run and all that has happened to it. As JSON it is the export
// that the test kit checks against today's code.
type History struct {
	Run    RunInfo        `json:"run"`
	Events []HistoryEvent `json:"events"`
}

// HistoryEvent is one row of the view towpath.history: a row of the journal, an
// effect's attempt or resolution, an operator's action, or a signal that was never received.
type HistoryEvent struct {
	Kind    string          `json:"kind"`
	Name    string          `json:"name"`
	Status  string          `json:"status"`
	Attempt int             `json:"attempt,omitempty"`
	Output  json.RawMessage `json:"output,omitempty"`
	Error   *Error          `json:"error,omitempty"`
	Worker  string          `json:"worker,omitempty"`
	Actor   string          `json:"actor,omitempty"`
	Note    string          `json:"note,omitempty"`

	StartedAt  time.Time `json:"started_at"`
	RecordedAt time.Time `json:"recorded_at"`
	DueAt      time.Time `json:"due_at,omitzero"`

	// What an attempt or a resolution is of.
	EffectID string `json:"effect_id,omitempty"`
	PlanID   string `json:"plan_id,omitempty"`
	PlanStep int    `json:"plan_step,omitempty"`

	// The rest is set for rows of the journal only.
	Seq        int64  `json:"seq,omitempty"`
	Generation int    `json:"generation,omitempty"`
	Branch     string `json:"branch,omitempty"`
	Occurrence int    `json:"occurrence,omitempty"` // how often the name had come before in its branch
	// Replay holds what only replay needs, in a form that may grow.
	Replay json.RawMessage `json:"replay,omitempty"`
}

// History returns a run's history, oldest first.
func (e *Engine) History(ctx context.Context, id string) (*History, error) {
	run, err := e.GetRun(ctx, id)
	if err != nil {
		return nil, err
	}
	rows, err := e.stores().Runs.History(ctx, runs.Key{Tenant: run.Tenant, ID: id})
	if err != nil {
		return nil, err
	}
	return &History{Run: *run, Events: pg.Pluck(rows, func(h runs.HistoryRow) HistoryEvent {
		return HistoryEvent{
			Kind: h.Kind, Name: h.Name, Status: string(h.Status), Attempt: h.Attempt, Output: h.Output, Error: fault.Decode(h.Error),
			Worker: h.Worker, Actor: h.Actor, Note: h.Note, StartedAt: h.StartedAt, RecordedAt: h.RecordedAt, DueAt: h.DueAt,
			EffectID: h.EffectID, PlanID: h.PlanID, PlanStep: h.PlanStep,
			Seq: h.Seq, Generation: h.Generation, Branch: h.Branch, Occurrence: h.Occurrence, Replay: h.ExportReplay(),
		}
	})}, nil
}
