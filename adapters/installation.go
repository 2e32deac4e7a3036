package adapters

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
)

// Installation says what one tenant may do with an adapter.
type Installation struct {
	// ID defaults to the adapter's.
	ID      string `json:"id"`
	Adapter string `json:"adapter"`
	// Effects and Destinations may each be left out if the adapter has just one.
	Effects      []string `json:"effects"`
	Destinations []string `json:"destinations"`
	// Secrets holds, for each slot of those destinations, the alias of a secret of the host's. Never its value.
	Secrets map[string]string `json:"secrets,omitempty"`

	// An adapter that spends needs all three. MaxAmount is the most that one effect may cost.
	Mandate   string `json:"mandate,omitempty"`
	Currency  string `json:"currency,omitempty"`
	MaxAmount int64  `json:"max_amount,omitempty"`
}

// InstallationInfo is an installation as it stands.
type InstallationInfo struct {
	Installation

	// Version and Digest are those of the descriptor that it was made for.
	Version string `json:"version"`
	Digest  string `json:"digest"`

	Enabled    bool      `json:"enabled"`
	SwitchedBy string    `json:"switched_by,omitempty"` // empty until it is first turned on or off
	SwitchedAt time.Time `json:"switched_at,omitzero"`

	// Reasons say why it is not ready. There is none if it is.
	Reasons []string `json:"reasons"`
}

// Install makes an installation for the adapter's descriptor as it is now. A new
// one is off. One that exists gets these terms and stays on or off, so this can be called at every start-up.
func (r *Registry) Install(ctx context.Context, in Installation) error {
	tenant, err := r.enter(ctx, "the installation's adapter", in.Adapter)
	if err != nil {
		return err
	}
	st, err := r.status(ctx, in.Adapter)
	if err != nil {
		return err
	}
	d := st.Descriptor
	in = in.withDefaults(d)
	if f := in.faults(d); len(f) > 0 {
		return f.of(fmt.Sprintf("installation %.80q", in.ID))
	}
	taken := fault.New(fault.Conflict, "installation %q is another adapter's: use another id", in.ID)
	err = r.changeOnRecord(ctx, ofInstallation(tenant, in.ID, "set", encode(in)), taken, `
		INSERT INTO towpath.installation AS i (tenant, id, adapter, version, digest, terms) VALUES ($1, $2, $3, $4, $5, $6::text::json)
		ON CONFLICT (tenant, id) DO UPDATE SET version = excluded.version, digest = excluded.digest, terms = excluded.terms
		WHERE i.adapter = excluded.adapter RETURNING true`, in.Adapter, d.Version, st.digest, string(encode(in)))
	if err == nil {
		r.nudge(ctx, tenant, d.Effects)
	}
	return err
}

// Enable turns an installation on, having checked it against the adapter as it is
// now and asked the host about its secrets and its mandate. So does each later use.
func (r *Registry) Enable(ctx context.Context, id string, actor engine.Actor) error {
	tenant, err := r.enter(ctx, "the installation's id", id)
	if err != nil {
		return err
	}
	p, err := r.installation(ctx, tenant, id)
	if err != nil {
		return err
	}
	p.Enabled, p.SwitchedBy = true, string(actor)
	if err := r.assess(ctx, tenant, &p); err != nil {
		return err
	}
	if len(p.Reasons) > 0 {
		return fault.New(fault.Conflict, "installation %q cannot be turned on: %s", id, strings.Join(p.Reasons, "; "))
	}
	if err := r.turn(ctx, tenant, id, actor, true); err != nil {
		return err
	}
	r.nudge(ctx, tenant, p.Effects)
	return nil
}

// Disable turns an installation off. Its effects are held until it is turned on again.
func (r *Registry) Disable(ctx context.Context, id string, actor engine.Actor) error {
	tenant, err := r.enter(ctx, "the installation's id", id)
	if err != nil {
		return err
	}
	return r.turn(ctx, tenant, id, actor, false)
}

func (r *Registry) turn(ctx context.Context, tenant, id string, actor engine.Actor, on bool) error {
	if err := payload.CheckName("the actor", string(actor)); err != nil {
		return err
	}
	action := map[bool]string{true: "enable", false: "disable"}[on]
	return r.By(actor, engine.Reason(r.by.Reason)).changeOnRecord(ctx, ofInstallation(tenant, id, action, nil), noInstallation(tenant, id), `
		UPDATE towpath.installation SET enabled = $3, switched_by = $4, switched_at = towpath.clock()
		WHERE tenant = $1 AND id = $2 RETURNING true`, on, string(actor))
}

// Uninstall removes an installation. Its effects that have not been sent become dead letters.
func (r *Registry) Uninstall(ctx context.Context, id string) error {
	tenant, err := r.enter(ctx, "the installation's id", id)
	if err != nil {
		return err
	}
	return r.changeOnRecord(ctx, ofInstallation(tenant, id, "remove", nil), noInstallation(tenant, id),
		`DELETE FROM towpath.installation WHERE tenant = $1 AND id = $2 RETURNING true`)
}

func noInstallation(tenant, id string) error {
	return fault.New(fault.NotFound, "tenant %q has no installation %q", tenant, id)
}

// GetInstallation returns one of the tenant's installations.
func (r *Registry) GetInstallation(ctx context.Context, id string) (*InstallationInfo, error) {
	tenant, err := r.enter(ctx, "the installation's id", id)
	if err != nil {
		return nil, err
	}
	p, err := r.installation(ctx, tenant, id)
	if err == nil {
		err = r.assess(ctx, tenant, &p)
	}
	if err != nil {
		return nil, err
	}
	return &p, nil
}

// ListInstallations returns the tenant's installations, by id.
func (r *Registry) ListInstallations(ctx context.Context) ([]InstallationInfo, error) {
	tenant, err := store.Enter(ctx, r.engine, nil)
	if err != nil {
		return nil, err
	}
	all, err := r.installations(ctx, `ORDER BY id`, tenant)
	for i := range all {
		if err == nil {
			err = r.assess(ctx, tenant, &all[i])
		}
	}
	return all, err
}

func (s *shared) installation(ctx context.Context, tenant, id string) (InstallationInfo, error) {
	all, err := s.installations(ctx, `AND id = $2`, tenant, id)
	switch {
	case err != nil:
		return InstallationInfo{}, err
	case len(all) == 0:
		return InstallationInfo{}, noInstallation(tenant, id)
	}
	return all[0], nil
}

func (s *shared) installations(ctx context.Context, rest string, args ...any) (all []InstallationInfo, err error) {
	err = s.stores.DB.Query(ctx, `
		SELECT terms::text, version, digest, enabled, coalesce(switched_by, ''), switched_at
		FROM towpath.installation WHERE tenant = $1 `+rest, args, func(row pg.Row) error {
		var p InstallationInfo
		var terms []byte
		if err := row.Scan(&terms, &p.Version, &p.Digest, &p.Enabled, &p.SwitchedBy, pg.Time(&p.SwitchedAt)); err != nil {
			return err
		}
		err := json.Unmarshal(terms, &p.Installation)
		all = append(all, p)
		return err
	})
	return all, err
}

// assess fills in the reasons why an installation is not ready.
func (s *shared) assess(ctx context.Context, tenant string, p *InstallationInfo) error {
	st, err := s.status(ctx, p.Adapter)
	switch {
	case errors.Is(err, fault.NotFound):
		p.Reasons = []string{err.Error()}
	case err != nil:
		return err
	default:
		p.Reasons = append(s.obstacles(ctx, tenant, *p, st), s.mandateObstacles(ctx, tenant, *p)...)
	}
	return nil
}
