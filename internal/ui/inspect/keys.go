package inspect

import (
	"context"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// EffectIDs returns the ids of the tenant's effects that have these idempotency keys, by key.
//
// A key is a hash of the id. No column holds it, since its index would slow every enqueue. So this
// hashes the ids of the unknown effects and then, only if a key is still missing, all the tenant's.
func EffectIDs(ctx context.Context, e *engine.Engine, keys []string) (map[string]string, error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err != nil {
		return nil, err
	}
	found, missing := map[string]string{}, map[string]bool{}
	for _, key := range keys {
		missing[key] = true
	}
	consider := func(ids []string) {
		for _, id := range ids {
			if key := (effects.Key{Tenant: tenant, ID: id}).IdempotencyKey(); missing[key] {
				found[key] = id
				delete(missing, key)
			}
		}
	}
	if len(missing) == 0 {
		return found, nil
	}
	ids, err := pg.Column[string](ctx, reader(e), `SELECT id FROM towpath.effect WHERE status = 'unknown' AND tenant = $1`, tenant)
	if err != nil {
		return nil, err
	}
	consider(ids)
	for after := ""; len(missing) > 0; after = ids[len(ids)-1] {
		ids, err = pg.Column[string](ctx, reader(e), `SELECT id FROM towpath.effect WHERE tenant = $1 AND id > $2 ORDER BY id LIMIT 10000`, tenant, after)
		if err != nil || len(ids) == 0 {
			break
		}
		consider(ids)
	}
	return found, err
}
