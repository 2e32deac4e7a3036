package adapters

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// Config holds the host's callbacks. The zero value works.
type Config struct {
	// Secrets defaults to [LocalSecrets].
	Secrets Secrets
	// Ledger defaults to the one in Postgres, whose mandates [Registry.SetMandate] makes.
	Ledger *Ledger
	// AcceptEvidence is asked about an adapter's certificate at each use, and refuses
	// with an error. The default accepts whatever an operator has not withdrawn.
	AcceptEvidence func(ctx context.Context, c Certificate) error
	// CertificateLife is how long a certificate counts. The default is 7 days.
	CertificateLife time.Duration
}

// Adapter is a driver, and how this process runs it.
type Adapter struct {
	Driver Driver
	// Options apply to each of its effects. [engine.Lenient] and [engine.RepeatSafe] are refused.
	Options []engine.EffectOption
	// DefaultRate keeps each tenant's calls within what the provider allows, unless Options has a rate.
	DefaultRate engine.Rate
	// Certify runs the adaptertest suite. With it this process earns and renews
	// the certificate. Without it, one must be given to [Registry.Certify].
	Certify func(ctx context.Context) (Certificate, error)
}

// Registry keeps an engine's adapters, and its tenants' installations and mandates.
type Registry struct {
	engine *engine.Engine
	*shared

	by audit.Operator
}

// shared is what a registry has in common with its tenant views.
type shared struct {
	stores *store.Stores
	runner *runner.Runner
	cfg    Config

	mu    sync.Mutex
	local []*boundary
}

// New returns a Registry. The engine need not be started.
func New(e *engine.Engine, cfg Config) *Registry {
	stores := store.Of(e)
	if cfg.Secrets == nil {
		cfg.Secrets = LocalSecrets{}
	}
	if cfg.Ledger == nil {
		cfg.Ledger = postgresLedger(stores.DB)
	}
	cfg.CertificateLife = cmp.Or(cfg.CertificateLife, 7*24*time.Hour)
	return &Registry{e, &shared{stores: stores, runner: runner.Of(e), cfg: cfg}, audit.Operator{}}
}

// Tenant returns a view for one tenant's installations, mandates and health. It cannot change adapters.
func (r *Registry) Tenant(id string) *Registry { return &Registry{r.engine.Tenant(id), r.shared, r.by} }

// enter begins a call about something of a tenant's.
func (r *Registry) enter(ctx context.Context, what, id string) (tenant string, err error) {
	if err := payload.CheckName(what, id); err != nil {
		return "", err
	}
	return store.Enter(ctx, r.engine, nil)
}

// enterAsHost begins a call that changes an adapter for all tenants.
func (r *Registry) enterAsHost(ctx context.Context, adapter string) error {
	if store.OneTenant(r.engine) {
		return fault.New(fault.Invalid, "an adapter serves all tenants, so one tenant's view cannot change it")
	}
	_, err := r.enter(ctx, "the adapter's id", adapter)
	return err
}

// Register makes a descriptor the adapter's current one, for every worker, and has
// this engine handle its effects. Call it before [engine.Engine.Start].
func (r *Registry) Register(ctx context.Context, a Adapter) error {
	if a.Driver == nil {
		return fault.New(fault.Invalid, "the adapter has no driver")
	}
	// A copy, which the driver cannot change afterwards.
	var d Descriptor
	if err := json.Unmarshal(encode(a.Driver.Descriptor()), &d); err != nil {
		return err
	}
	if err := validateDriver(a.Driver, d); err != nil {
		return err
	}
	checkOnly := store.Of(r.engine).CheckOnly
	if !checkOnly {
		if err := r.enterAsHost(ctx, d.ID); err != nil {
			return err
		}
	}
	b := &boundary{shared: r.shared, Adapter: a, d: d, digest: d.Digest()}
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(r.local, func(other *boundary) bool { return other.d.ID == d.ID }) {
		return fault.New(fault.Conflict, "adapter %q is registered twice", d.ID)
	}
	if checkOnly {
		r.local = append(r.local, b)
		b.handle()
		return nil
	}
	// The certificate comes first, so that no call is held for the lack of it.
	if a.Certify != nil {
		if err := b.renew(ctx); err != nil {
			return err
		}
	}
	if err := r.stores.DB.Transact(ctx, func(tx *pg.Tx) error { return publish(ctx, tx, d) }); err != nil {
		return fmt.Errorf("register adapter %q: %w", d.ID, err)
	}
	r.local = append(r.local, b)
	b.handle()
	r.nudge(ctx, "", d.Effects)
	return nil
}

func publish(ctx context.Context, tx *pg.Tx, d Descriptor) error {
	err := pg.Exec(ctx, tx, `
		INSERT INTO towpath.adapter (id, digest, descriptor) VALUES ($1, $2, $3::text::json)
		ON CONFLICT (id) DO UPDATE SET digest = excluded.digest, descriptor = excluded.descriptor`, d.ID, d.Digest(), string(encode(d)))
	if err == nil {
		err = pg.Exec(ctx, tx, `DELETE FROM towpath.adapter_effect WHERE adapter = $1 AND name <> ALL ($2::text[])`, d.ID, d.Effects)
	}
	if err != nil {
		return err
	}
	return tx.Query(ctx, `
		INSERT INTO towpath.adapter_effect AS e SELECT name, $1 FROM unnest($2::text[]) AS name ORDER BY 1
		ON CONFLICT (name) DO UPDATE SET adapter = e.adapter RETURNING name, adapter`, []any{d.ID, d.Effects}, func(row pg.Row) error {
		var name, owner string
		if err := row.Scan(&name, &owner); err != nil || owner == d.ID {
			return err
		}
		return fault.New(fault.Conflict, "effect %q belongs to adapter %q: rename the effect, or remove that adapter", name, owner)
	})
}

// Remove forgets an adapter, which frees its effects' names. Its effects are held until it is registered again.
func (r *Registry) Remove(ctx context.Context, adapter string) error {
	if err := r.enterAsHost(ctx, adapter); err != nil {
		return err
	}
	return r.stores.DB.Transact(ctx, func(tx *pg.Tx) error {
		found, err := pg.One(ctx, tx, `
			WITH names AS (DELETE FROM towpath.adapter_effect WHERE adapter = $1),
			     certificates AS (DELETE FROM towpath.certificate WHERE adapter = $1)
			DELETE FROM towpath.adapter WHERE id = $1 RETURNING true`, []any{adapter}, new(bool))
		if err == nil && !found {
			err = noAdapter(adapter)
		}
		return err
	})
}

func noAdapter(id string) error {
	return fault.New(fault.NotFound, "adapter %q is not registered: check the id, or start a worker that has it", id)
}

// AdapterInfo is an adapter as it stands.
type AdapterInfo struct {
	Descriptor Descriptor `json:"descriptor"`
	// Certificate is the last one for this descriptor, if there is one.
	Certificate *Certificate `json:"certificate,omitempty"`
	ExpiresAt   time.Time    `json:"expires_at,omitzero"`
	// Expiring is set from two days before that.
	Expiring bool `json:"expiring"`
	// Problem says why the adapter is not active. It is empty if it is.
	Problem string `json:"problem,omitempty"`

	digest string
	readAt time.Time
}

// ListAdapters returns every adapter that a worker has registered, by id.
func (r *Registry) ListAdapters(ctx context.Context) ([]AdapterInfo, error) {
	if _, err := store.Enter(ctx, r.engine, nil); err != nil {
		return nil, err
	}
	return r.statuses(ctx, "")
}

func (s *shared) status(ctx context.Context, adapter string) (AdapterInfo, error) {
	all, err := s.statuses(ctx, adapter)
	if err != nil || len(all) == 0 {
		return AdapterInfo{}, cmp.Or(err, noAdapter(adapter))
	}
	return all[0], nil
}

func (s *shared) statuses(ctx context.Context, adapter string) (all []AdapterInfo, err error) {
	err = s.stores.DB.Query(ctx, `
		SELECT a.digest, a.descriptor::text, coalesce(c.certificate::text, 'null'), c.expires_at, towpath.clock(),
		       coalesce(a.withdrawn_by, ''), coalesce(a.reason, '')
		FROM towpath.adapter a LEFT JOIN towpath.certificate c ON c.adapter = a.id AND c.digest = a.digest
		WHERE $1 = '' OR a.id = $1 ORDER BY a.id`, []any{adapter}, func(row pg.Row) error {
		var st AdapterInfo
		var descriptor, certificate []byte
		var withdrawnBy, reason string
		if err := row.Scan(&st.digest, &descriptor, &certificate, pg.Time(&st.ExpiresAt), pg.Time(&st.readAt), &withdrawnBy, &reason); err != nil {
			return err
		}
		if withdrawnBy != "" {
			st.Problem = fmt.Sprintf("its evidence was withdrawn by %s: %s", withdrawnBy, cmp.Or(reason, "no reason was given"))
		}
		err := errors.Join(json.Unmarshal(descriptor, &st.Descriptor), json.Unmarshal(certificate, &st.Certificate))
		all = append(all, st)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := range all { // the host is asked with no connection held
		st := &all[i]
		st.Expiring = st.Certificate != nil && st.ExpiresAt.Sub(st.readAt) < expiryWarning
		if st.Problem == "" {
			st.Problem = s.certificateProblem(ctx, *st)
		}
	}
	return all, nil
}

// nudge only saves time, so its failure is nobody's.
func (s *shared) nudge(ctx context.Context, tenant string, effects []string) {
	_ = s.stores.Effects.Nudge(ctx, tenant, effects)
}
