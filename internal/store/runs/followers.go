package runs

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
)

var followedTables = map[string]string{replay.KindEffect: "effect", replay.KindPlan: "plan", replay.KindChild: "run"}

// Follow has a run woken by an effect, a plan or a child that another run started. The update takes that row's
// lock. So either its next change sees the follower, or the follower's next look sees that change.
func Follow(ctx context.Context, tx *pg.Tx, run int64, c replay.Follow) error {
	return pg.Exec(ctx, tx, `
		WITH added AS (INSERT INTO towpath.follower (kind, row_pk, run_pk) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING row_pk)
		UPDATE towpath.`+followedTables[c.Kind]+` SET watched = true WHERE pk = ANY (ARRAY(SELECT row_pk FROM added))`, c.Kind, c.Ref, run)
}
