package ops

import (
	"context"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/retention"
	"github.com/towpath-dev/towpath/jobs"
)

// Erase removes the text of a run, an effect or a plan, and of all that it has started.
func Erase(ctx context.Context, v store.Viewer, kind jobs.Kind, id string, by Operator) error {
	noun := strings.TrimPrefix(string(kind), "towpath_")
	tenant, err := enter(ctx, v, nil, "the "+noun+" id", id)
	if err != nil {
		return err
	}
	return store.Of(v).DB.Transact(ctx, func(tx *pg.Tx) error {
		found, err := retention.Erase(ctx, tx, kind, tenant, id, by)
		if err == nil && !found {
			return fault.New(fault.NotFound, "%s %q not found in tenant %q: check the id and the tenant", noun, id, tenant)
		}
		return err
	})
}
