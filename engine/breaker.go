package engine

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// BreakerState is where a circuit breaker stands, while it is not closed.
type BreakerState string

// The states of a circuit breaker.
const (
	BreakerOpen       BreakerState = "open"       // it tries one call at a time, and backs off
	BreakerRecovering BreakerState = "recovering" // calls are being answered, and it lets more go with each
	BreakerForced     BreakerState = "forced"     // an operator has opened it, and it makes no call
)

// BreakerInfo is a circuit breaker that is holding the calls of an effect or a plan.
type BreakerInfo struct {
	Tenant string       `json:"tenant"`
	Name   string       `json:"name"`           // of the effect or the plan
	Key    string       `json:"key,omitempty"`  // under PerKey; its first 200 characters
	Plan   bool         `json:"plan,omitempty"` // Name is a plan's
	State  BreakerState `json:"state"`

	OpenedAt time.Time `json:"opened_at"`
	RetryAt  time.Time `json:"retry_at,omitzero"` // when an open one next tries a call
	Actor    string    `json:"actor,omitempty"`   // who forced it
	Reason   string    `json:"reason,omitempty"`  // why they did, or else the last call's error

	Waiting int `json:"waiting"` // calls that it holds, counted up to 10,000
}

// ListBreakers returns the tenant's circuit breakers that are not closed: the oldest 1,000, oldest first.
func (e *Engine) ListBreakers(ctx context.Context) ([]BreakerInfo, error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err != nil {
		return nil, err
	}
	all, err := e.stores().Limits.Breakers(ctx, tenant)
	return pg.Pluck(all, func(b limits.Breaker) BreakerInfo {
		return BreakerInfo{b.Tenant, b.Name, b.Key, b.Plan, BreakerState(b.State), b.OpenedAt, b.RetryAt, b.Actor, b.Reason, b.Waiting}
	}), err
}

// OpenBreaker holds the tenant's calls of the effect or plan with this name, until [Engine.CloseBreaker].
// Calls under way go on. Key is empty unless the effect has an [Effect.PerKey], and is then required.
func (e *Engine) OpenBreaker(ctx context.Context, name, key string, opts ...OperatorOption) error {
	return ops.SetBreaker(ctx, e, name, key, true, operator(opts))
}

// CloseBreaker lets the calls that a breaker holds go now. If they keep failing, it opens again.
// An empty key closes the breakers of all the effect's keys. One that is closed already is left so.
func (e *Engine) CloseBreaker(ctx context.Context, name, key string, opts ...OperatorOption) error {
	return ops.SetBreaker(ctx, e, name, key, false, operator(opts))
}
