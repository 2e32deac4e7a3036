package ops

import (
	"context"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
)

// SetBreaker opens or closes the circuit breaker of an effect's or a plan's name, in the view's tenant.
func SetBreaker(ctx context.Context, v store.Viewer, name, key string, open bool, by Operator) error {
	if err := payload.CheckName("the name of an effect or a plan", name); err != nil {
		return err
	}
	tenant, err := store.Enter(ctx, v, nil)
	if err != nil {
		return err
	}
	if open {
		return store.Of(v).Limits.OpenBreaker(ctx, tenant, name, key, by)
	}
	return store.Of(v).Limits.CloseBreaker(ctx, tenant, name, key, by)
}
