package engine

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/listing"
)

// EffectStatus is where an effect stands. It is spelled the same in Go, SQL and JSON.
type EffectStatus string

// The statuses of an effect.
const (
	EffectPending            = EffectStatus(effects.Pending)            // waits for its first attempt
	EffectHeld               = EffectStatus(effects.Held)               // waits for an operator to mend something; see Note
	EffectRunning            = EffectStatus(effects.Running)            // an attempt is under way
	EffectRetrying           = EffectStatus(effects.Retrying)           // waits for another attempt
	EffectUnknown            = EffectStatus(effects.Unknown)            // may have happened; waits for evidence
	EffectSettling           = EffectStatus(effects.Settling)           // happened; its spending is being recorded
	EffectSucceeded          = EffectStatus(effects.Succeeded)          // happened
	EffectDeadLetter         = EffectStatus(effects.DeadLetter)         // failed for good
	EffectCancelled          = EffectStatus(effects.Cancelled)          // withdrawn; did not happen
	EffectCompensating       = EffectStatus(effects.Compensating)       // happened; it is being undone
	EffectCompensated        = EffectStatus(effects.Compensated)        // happened, and was undone
	EffectCompensationFailed = EffectStatus(effects.CompensationFailed) // happened, and undoing it failed
)

// EffectInfo is an effect as it stood at one moment.
type EffectInfo struct {
	Tenant string          `json:"tenant"`
	ID     string          `json:"id"`
	Effect string          `json:"effect"`
	Status EffectStatus    `json:"status"`
	Input  json.RawMessage `json:"input,omitempty"`  // not in lists
	Output json.RawMessage `json:"output,omitempty"` // not in lists
	Error  *Error          `json:"error,omitempty"`  // of the last attempt
	Note   string          `json:"note,omitempty"`
	// Flagged means that evidence contradicts the status, and a person should look.
	Flagged bool `json:"flagged,omitempty"`
	// Acknowledged means that one has: see [Engine.AcknowledgeEffect].
	Acknowledged bool `json:"acknowledged,omitempty"`

	Attempts       int    `json:"attempts"`
	IdempotencyKey string `json:"idempotency_key"`
	InputDigest    string `json:"input_digest"`
	Reference      string `json:"reference,omitempty"` // the provider's id for the call, if known
	ActionID       string `json:"action_id,omitempty"`
	RunID          string `json:"run_id,omitempty"`
	Compensates    string `json:"compensates,omitempty"` // the id of the effect that this one undoes

	Queue    string  `json:"queue"`
	Priority int     `json:"priority"`
	Headers  Headers `json:"headers,omitempty"`
	Labels   Labels  `json:"labels,omitempty"`

	CreatedAt     time.Time `json:"created_at"`
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`
	UnknownSince  time.Time `json:"unknown_since,omitzero"`
	FinishedAt    time.Time `json:"finished_at,omitzero"`
}

func effectInfo(e effects.Effect) EffectInfo {
	info := EffectInfo{
		Tenant: e.Tenant, ID: e.ID, Effect: e.Name, Status: EffectStatus(e.Status), Input: e.Input,
		Error: fault.Decode([]byte(e.Error)), Note: e.Note, Flagged: e.Flagged, Acknowledged: e.Acknowledged,
		Attempts: e.Attempt, IdempotencyKey: e.IdempotencyKey(), InputDigest: hex.EncodeToString(e.Digest),
		Reference: e.Reference, ActionID: e.ActionID, RunID: e.RunID, Compensates: e.OriginalID,
		Queue: e.Queue, Priority: e.Priority, Headers: runner.DecodeHeaders(e.Headers), Labels: runner.DecodeHeaders(e.Labels),
		CreatedAt: e.CreatedAt, NextAttemptAt: e.DueAt, UnknownSince: e.UnknownSince, FinishedAt: e.FinishedAt,
	}
	if e.Output != "" {
		info.Output = json.RawMessage(e.Output)
	}
	return info
}

func (e *Engine) getEffect(ctx context.Context, id string) (effects.Effect, error) {
	key, err := e.effectKey(ctx, nil, id)
	if err != nil {
		return effects.Effect{}, err
	}
	return e.stores().Effects.Get(ctx, key)
}

// GetEffect returns an effect, or [ErrNotFound].
func (e *Engine) GetEffect(ctx context.Context, id string) (*EffectInfo, error) {
	found, err := e.getEffect(ctx, id)
	if err != nil {
		return nil, err
	}
	return new(effectInfo(found)), nil
}

// EffectFilter selects effects. A zero field selects all.
type EffectFilter struct {
	Effect   string
	Statuses []EffectStatus // any of these
	RunID    string
	Flagged  bool // and not acknowledged

	IDPrefix      string
	Labels        Labels    // all of these
	CreatedAfter  time.Time // at or after
	CreatedBefore time.Time

	Limit  int    // 100 by default, and at most 1,000
	Cursor string // from the page before
}

// ListEffects returns a page of the tenant's effects, newest first and without
// their payloads, and the cursor of the next page if there is one.
func (e *Engine) ListEffects(ctx context.Context, f EffectFilter) (page []EffectInfo, next string, err error) {
	p, err := listing.NewPager(f.Limit, f.Cursor, f.Effect, f.RunID, f.IDPrefix)
	if err != nil {
		return nil, "", err
	}
	filter := effects.Filter{
		Name: f.Effect, RunID: f.RunID, Flagged: f.Flagged, IDPrefix: f.IDPrefix,
		CreatedAfter: f.CreatedAfter, CreatedBefore: f.CreatedBefore, Before: p.Before, Limit: p.Limit + 1,
	}
	if filter.Labels, err = payload.EncodeLabels(f.Labels); err != nil {
		return nil, "", err
	}
	if filter.Statuses, err = listing.CheckStatuses(f.Statuses, effects.Statuses); err != nil {
		return nil, "", err
	}
	if filter.Tenant, err = store.Enter(ctx, e, nil); err != nil {
		return nil, "", err
	}
	all, err := e.stores().Effects.List(ctx, filter)
	if err != nil {
		return nil, "", fmt.Errorf("list effects: %w", err)
	}
	all, next = listing.Cut(p, all, func(e effects.Effect) (int64, time.Time) { return e.PK, e.CreatedAt })
	return pg.Pluck(all, effectInfo), next, nil
}

// Attempt is one call of an effect's handler. Its row is committed before the call is made.
type Attempt struct {
	Number    int       `json:"number"`
	Worker    string    `json:"worker"`
	StartedAt time.Time `json:"started_at"`
	Deadline  time.Time `json:"deadline"`
	EndedAt   time.Time `json:"ended_at,omitzero"` // zero if the handler never reported back
	// Outcome is "running", "succeeded", "not_applied", "failed" (for good) or "unknown".
	Outcome string `json:"outcome"`
	Error   *Error `json:"error,omitempty"`
}

// EffectAttempts returns an effect's attempts, in order.
func (e *Engine) EffectAttempts(ctx context.Context, id string) ([]Attempt, error) {
	found, err := e.getEffect(ctx, id)
	if err != nil {
		return nil, err
	}
	all, err := e.stores().Effects.Attempts(ctx, found.PK)
	return pg.Pluck(all[found.PK], func(a effects.Attempt) Attempt { return Attempt(a) }), err
}
