// Package reconcile settles effects whose outcome is unknown.
//
// Whoever speaks, there is one path. The effect is looked up in the engine's
// tenant. The host says whether the actor may, and then whether the evidence
// holds. One transaction then changes the status, adds an audit record that can
// never be edited, and inserts the next job.
//
// A person speaks through [Reconciler.Resolve], and a provider through
// [Reconciler.Ingest]. [Reconciler.Run] has the workers ask the provider, with
// each handler's Check. That is the host's own code, so no callback vets its answers.
package reconcile

import (
	"context"
	"errors"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
)

// ErrRefused means that the host did not accept the actor or the evidence.
var ErrRefused = errors.New("refused by the host")

// Config holds the host's callbacks. Each refuses by returning an error, and a missing one refuses everything.
type Config struct {
	// Authorize decides whether the resolution's actor may speak about the effect.
	Authorize func(ctx context.Context, r Resolution, effect engine.EffectInfo) error
	// Verify decides whether the resolution's evidence holds. It is asked only once Authorize has agreed.
	Verify func(ctx context.Context, r Resolution, effect engine.EffectInfo) error
}

// Reconciler resolves the effects of one engine, or of one tenant's view of it.
type Reconciler struct {
	engine *engine.Engine
	stores *store.Stores
	cfg    Config
}

// New returns a Reconciler. The engine need not be started.
func New(e *engine.Engine, cfg Config) *Reconciler {
	return &Reconciler{engine: e, stores: store.Of(e), cfg: cfg}
}
