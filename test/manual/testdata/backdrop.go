// What the manual's snippets take for granted. A snippet's own declaration
// replaces the whole of one here, so a name that any snippet declares stands alone.
package manual

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/engine/enginetest"
	"github.com/towpath-dev/towpath/migrations"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
	"github.com/towpath-dev/towpath/worker"
)

var (
	ctx, drainCtx context.Context
	err           error
	e             *engine.Engine
	w             *engine.Context
	pool          *pgxpool.Pool
	tx            pgx.Tx
	mux           *http.ServeMux
	logger        *zap.Logger
	setup         func(*worker.App) error
	adminName     func(*http.Request) string
	exported      []byte
)

var Welcome *engine.Workflow[string, string]
var Report *engine.Workflow[string, string]
var Fulfil *engine.Workflow[Order, Receipt]
var Charge *engine.Effect[Order, Payment]
var Transcribe *engine.Plan[Recording, Transcript]

type (
	Order      struct{ ID string }
	Job        struct{ Customer string }
	Payment    struct{}
	Receipt    struct{}
	Shipment   struct{}
	Done       struct{}
	Letter     struct{}
	Sent       struct{}
	Recording  struct{}
	Transcript struct{}
	ResizeArgs struct{ Path string }
)

func (Order) Form() string      { return "" }
func (ResizeArgs) Kind() string { return "resize" }

type Shop struct {
	url      string
	client   *http.Client
	provider interface {
		Find(ctx context.Context, key string) (Payment, bool, error)
	}
	saveReceipt func(context.Context, pgx.Tx, Order, Payment, Shipment) (Receipt, error)
	findCharge  func(context.Context, Order) (Payment, error)
	refund      func(context.Context, Order, Payment) error
	findRefund  func(context.Context, Order, Payment) error
}

func (*Shop) fulfil(*engine.Context, Order) (Receipt, error) { return Receipt{}, nil }
func (*Shop) charge(context.Context, Order) (Payment, error) { return Payment{}, nil }

var (
	NewShop    func(*pgxpool.Pool) *Shop
	shop       *Shop
	order      Order
	fakeCharge func(context.Context, Order) (Payment, error)
	fakeRefund func(context.Context, Order, Payment) error
	resize     func(context.Context, string) error
	approvals  interface {
		Find(ctx context.Context, tenant, id string) (struct{ ID, Digest string }, error)
	}
)

var (
	provider struct {
		transcribe func(context.Context, Recording) (Transcript, error)
	}
	balance    func(context.Context) int
	price      func(Recording) int
	recordings []Recording
	plan       *engine.PlanInfo
)

var (
	r, reconciler             *reconcile.Reconciler
	mayResolve, evidenceHolds func(context.Context, reconcile.Resolution, engine.EffectInfo) error
	effectID                  string
	result, transcriptJSON    json.RawMessage
	event                     struct{ ID, Type, URL, ChargeID string }
)

type driver struct{ adapters.Driver }

var startSandbox func() interface {
	adaptertest.Sandbox
	Close()
}
