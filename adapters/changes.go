package adapters

import (
	"context"
	"encoding/json"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// By returns a view whose changes to installations and mandates are recorded as this actor's, for this reason.
// [Registry.Enable] and [Registry.Disable] record the actor that they are given instead.
func (r *Registry) By(actor engine.Actor, reason engine.Reason) *Registry {
	return &Registry{r.engine, r.shared, audit.Operator{Actor: string(actor), Reason: string(reason)}}
}

// Change is the record of a change to an installation or a mandate.
type Change struct {
	Kind   string          `json:"kind"` // installation or mandate
	ID     string          `json:"id"`
	Action string          `json:"action"`          // set, enable, disable, remove or revoke
	Terms  json.RawMessage `json:"terms,omitempty"` // the [Installation] or the [Mandate] that was set
	Actor  string          `json:"actor"`
	Reason string          `json:"reason"`
	At     time.Time       `json:"at"`
}

// ListChanges returns up to limit of the tenant's latest changes, newest first. A call that changed nothing is not recorded.
func (r *Registry) ListChanges(ctx context.Context, limit int) (all []Change, err error) {
	tenant, err := store.Enter(ctx, r.engine, nil)
	if err != nil {
		return nil, err
	}
	err = r.stores.DB.Query(ctx, `
		SELECT kind, id, action, terms::text, actor, reason, taken_at FROM towpath.adapter_action WHERE tenant = $1 ORDER BY pk DESC LIMIT $2`,
		[]any{tenant, max(limit, 0)}, func(row pg.Row) error {
			var c Change
			err := row.Scan(&c.Kind, &c.ID, &c.Action, (*[]byte)(&c.Terms), &c.Actor, &c.Reason, pg.Time(&c.At))
			all = append(all, c)
			return err
		})
	return all, err
}

// changeOnRecord runs a statement whose $1 and $2 are the action's tenant and id, and that returns a row unless it is refused.
// If it has altered that row of the kind's table, the action is recorded in the same commit.
func (r *Registry) changeOnRecord(ctx context.Context, a audit.AdapterAction, ifNone error, statement string, args ...any) error {
	return r.stores.DB.Transact(ctx, func(tx *pg.Tx) error {
		read := func() (row string, err error) {
			_, err = pg.One(ctx, tx, `SELECT t::text FROM towpath.`+a.Kind+` t WHERE tenant = $1 AND id = $2 FOR NO KEY UPDATE`, []any{a.Tenant, a.ID}, &row)
			return row, err
		}
		before, err := read()
		if err != nil {
			return err
		}
		switch found, err := pg.One(ctx, tx, statement, append([]any{a.Tenant, a.ID}, args...), new(bool)); {
		case err != nil:
			return err
		case !found:
			return ifNone
		}
		after, err := read()
		if err != nil || after == before {
			return err
		}
		return audit.RecordAdapterAction(ctx, tx, a, r.by)
	})
}

func ofInstallation(tenant, id, action string, terms []byte) audit.AdapterAction {
	return audit.AdapterAction{Tenant: tenant, Kind: "installation", ID: id, Action: action, Terms: terms}
}

func ofMandate(tenant, id, action string, terms []byte) audit.AdapterAction {
	return audit.AdapterAction{Tenant: tenant, Kind: "mandate", ID: id, Action: action, Terms: terms}
}
