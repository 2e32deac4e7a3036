package ops

import (
	"context"
	"errors"
	"slices"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

const maxCallAgain = 1000

// ForkRun starts a run that has another's journal before a cut.
func ForkRun(ctx context.Context, v store.Viewer, sourceID, id string, cut int64, callAgain []string, by Operator) error {
	f := runs.Fork{ID: id, Cut: cut, CallAgain: append([]string{}, slices.Compact(slices.Sorted(slices.Values(callAgain)))...)}
	if len(f.CallAgain) > maxCallAgain {
		return fault.New(fault.TooLarge, "there are %d names to call again, over the limit of %d", len(f.CallAgain), maxCallAgain)
	}
	err := payload.CheckName("the fork's id", id)
	for _, name := range f.CallAgain {
		err = errors.Join(err, payload.CheckName("a name to call again", name))
	}
	if err != nil {
		return err
	}
	if f.Source, err = runKey(ctx, v, nil, sourceID); err != nil {
		return err
	}
	s := store.Of(v)
	return s.DB.Transact(ctx, func(tx *pg.Tx) error { return s.Runs.Fork(ctx, tx, f, by) })
}
