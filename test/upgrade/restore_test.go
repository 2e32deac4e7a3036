//go:build unix && long

package upgrade

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestRestoringABackupFromBeforeTheUpgradeRepeatsNoCallThatAWorkerRemembers(t *testing.T) {
	old, current := builds(t)
	db, provider := newDatabase(t, pgtest.Database(t)), newProvider(t)
	provider.mend()
	old.migrate(db)
	worker := old.start(db, provider)
	db.begin("waiting-returned")
	db.Until("the order waits to be shipped", func() bool { return provider.books()["waiting-returned/tip-2"] != nil })
	worker.kill()
	db.begin("pending")
	backup := db.dump()

	ids := []string{"waiting-returned", "pending", "lost"}
	trade := func() {
		db.begin("lost")
		for _, id := range ids {
			db.ship(id)
		}
		db.finish()
	}
	current.migrate(db)
	current.start(db, provider)
	trade()

	require.NoError(t, pg.DropSchema(db.Ctx, db.Pool, "towpath"))
	db.restore(backup)
	db.Pool.Reset() // its statements were prepared for the dropped tables
	current.migrate(db)
	current.start(db, provider) // this one remembers nothing
	trade()

	for _, id := range ids {
		db.requireOutcome(id)
	}
	requireNoRepeat(t, provider.books())
	require.Equal(t, "upgrade doubt", testenv.Value[string](db.Env, `SELECT concat(cause, ' ', verdict) FROM towpath.break`))
}
