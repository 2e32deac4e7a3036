// Package wiring lets the packages above the engine reach its parts, without
// the engine exporting them to users.
package wiring

import (
	"context"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/queue/notify"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// DefaultTenant owns whatever names no tenant.
const DefaultTenant = "default"

// Parts are an engine's stores and services.
type Parts struct {
	DB      *pg.DB
	Bus     *notify.Bus
	Jobs    *dispatch.Client
	Runs    *runs.Store
	Effects *effects.Store
	Plans   *plans.Store
	Log     *zap.Logger

	MaxPayload int

	// Tables are those whose rows the reaper looks after. They are read by Start.
	Tables []lease.Table

	// Healthy reports why the engine cannot work just now, if it cannot.
	Healthy func() error

	// HandleAt registers an effect that goes through a boundary. The options are engine.EffectOptions.
	HandleAt func(b *Boundary, effect string, opts []any)
	// Webhooks are those of the adapters that were registered.
	Webhooks []Webhook

	// Kit is set by the test kit, before anything is registered.
	Kit *Kit
	// Handles reports whether an effect has a handler in this process.
	Handles func(effect string) bool
	// Replay runs an exported history against the registered code, with no side effect.
	Replay func(run replay.Run, journal []replay.Entry) error

	migrated atomic.Bool
}

// Call is a step's or a handler's work, with its result as JSON.
type Call func(ctx context.Context) ([]byte, error)

// Kit is where the test kit gets between the engine and users' code.
type Kit struct {
	ReplayAlways bool
	Step         func(name string) Call                          // nil: no stub
	Effect       func(name string, input []byte, real Call) Call // never nil
}

// Handle is embedded in an engine. It has no exported member, so it adds none to it.
type Handle struct {
	parts  *Parts
	tenant *string
}

// Engine is anything that embeds a Handle.
type Engine interface{ handle() Handle }

func (h Handle) handle() Handle { return h }

// New returns a Handle that names no tenant.
func New(parts *Parts) Handle { return Handle{parts: parts} }

// ForTenant returns a Handle that is fenced to one tenant.
func ForTenant(e Engine, tenant string) Handle { return Handle{e.handle().parts, &tenant} }

// Of returns an engine's parts.
func Of(e Engine) *Parts { return e.handle().parts }

// WithTenant returns a context in which an engine with no tenant view acts for the given tenant.
func WithTenant(ctx context.Context, tenant string) context.Context {
	return attempt.WithTenant(ctx, tenant)
}

// Enter begins a call from outside. It returns the tenant that the call is for,
// having checked through q, or the pool if q is nil, that the schema is there.
func Enter(ctx context.Context, e Engine, q pg.Querier) (tenant string, err error) {
	h := e.handle()
	if h.tenant != nil {
		tenant = *h.tenant
	} else if tenant = attempt.Tenant(ctx); tenant == "" {
		tenant = DefaultTenant
	}
	if err := payload.CheckName("the tenant", tenant); err != nil {
		return "", err
	}
	return tenant, h.parts.checkMigrated(ctx, q)
}
