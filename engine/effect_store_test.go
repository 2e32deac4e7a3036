package engine_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestEffectAndItsCompensationSavedInOneBatchLoseNothing(t *testing.T) {
	r := newCardEnv(t)
	parts := store.Of(r.Client)
	table := parts.Effects
	const pairs = 10
	for i := range pairs {
		r.Enqueue(r.charge, fmt.Sprint("c", i))
	}
	r.Exec(`UPDATE towpath.effect SET status = 'succeeded', output = '"paid"', due_at = NULL`)
	var all []effects.Effect
	for i := range pairs {
		original := effects.Selector{Key: effects.Key{Tenant: store.DefaultTenant, ID: fmt.Sprint("c", i)}}
		var compensation effects.Selector
		require.NoError(t, parts.DB.Transact(r.Ctx, func(tx *pg.Tx) (err error) {
			compensation.PK, err = table.Compensate(r.Ctx, tx, original)
			return err
		}))
		for _, which := range []effects.Selector{original, compensation} {
			e, err := table.Load(r.Ctx, which)
			require.NoError(t, err)
			all = append(all, e)
		}
	}

	var wg sync.WaitGroup
	for _, e := range all {
		wg.Go(func() {
			_, err := table.Apply(r.Ctx, e, func(now time.Time, s *effects.State) error {
				if e.Compensates != 0 {
					return s.Cancel(now)
				}
				s.Flagged = true
				return nil
			})
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	require.Equal(t, pairs, testenv.Value[int](r.Env, `SELECT count(*) FROM towpath.effects WHERE flagged AND status = 'compensation_failed'`))
}
