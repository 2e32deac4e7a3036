package reconcile

import (
	"context"
	"encoding/hex"
	"errors"
	"strconv"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Item is an effect that needs looking into. It holds no input, result or header.
type Item struct {
	ID             string              `json:"id"`
	Effect         string              `json:"effect"`
	Status         engine.EffectStatus `json:"status"`
	Flagged        bool                `json:"flagged,omitempty"`
	IdempotencyKey string              `json:"idempotency_key"`
	InputDigest    string              `json:"input_digest"`
	Reference      string              `json:"reference,omitempty"`
	RunID          string              `json:"run_id,omitempty"`
	Compensates    string              `json:"compensates,omitempty"`
	UnknownSince   time.Time           `json:"unknown_since,omitzero"`

	Attempts    []engine.Attempt `json:"attempts"`
	Resolutions []Record         `json:"resolutions"`
	Evidence    []Evidence       `json:"evidence"`
}

const inventoryPage = 100

// Inventory returns up to 100 of the tenant's effects that are unknown, or flagged and not
// acknowledged, newest first, and the cursor of the next page if there is one. The first cursor is empty.
func (r *Reconciler) Inventory(ctx context.Context, cursor string) (page []Item, next string, err error) {
	filter := effects.Filter{Doubted: true, Limit: inventoryPage + 1}
	if cursor != "" {
		if filter.Before, err = strconv.ParseInt(cursor, 10, 64); err != nil || filter.Before < 1 {
			return nil, "", fault.New(fault.Invalid, "%.40q is not a cursor: pass the one that the page before gave", cursor)
		}
	}
	if filter.Tenant, err = store.Enter(ctx, r.engine, nil); err != nil {
		return nil, "", err
	}
	store := r.stores.Effects
	all, err := store.List(ctx, filter)
	if err != nil {
		return nil, "", err
	}
	if len(all) > inventoryPage {
		all, next = all[:inventoryPage], strconv.FormatInt(all[inventoryPage-1].PK, 10)
	}

	pks := pg.Pluck(all, func(e effects.Effect) int64 { return e.PK })
	attempts, attemptsErr := store.Attempts(ctx, pks...)
	resolutions, resolutionsErr := store.Resolutions(ctx, pks...)
	kept, keptErr := store.Evidence(ctx, false, pks...)
	if err := errors.Join(attemptsErr, resolutionsErr, keptErr); err != nil {
		return nil, "", err
	}
	return pg.Pluck(all, func(e effects.Effect) Item {
		return Item{
			ID: e.ID, Effect: e.Name, Status: engine.EffectStatus(e.Status), Flagged: e.Flagged,
			IdempotencyKey: e.IdempotencyKey(), InputDigest: hex.EncodeToString(e.Digest), Reference: e.Reference,
			RunID: e.RunID, Compensates: e.OriginalID, UnknownSince: e.UnknownSince,
			Attempts:    pg.Pluck(attempts[e.PK], func(a effects.Attempt) engine.Attempt { return engine.Attempt(a) }),
			Resolutions: pg.Pluck(resolutions[e.PK], record),
			Evidence:    pg.Pluck(kept[e.PK], evidence),
		}
	}), next, nil
}
