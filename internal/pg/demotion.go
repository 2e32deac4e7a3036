package pg

import (
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// A primary that has been demoted keeps its connections, and refuses every write on them.
// New ones go to wherever the database's address leads now.

// replaceAtMostEvery spares a server that stays read-only a storm of connections.
const replaceAtMostEvery = 250 * time.Millisecond

type demotionWatch struct {
	mu       sync.Mutex
	replaced time.Time
	side     *pgxpool.Pool // the latest side pool, if any
}

// ReplaceIfDemoted has the pools replace their connections if err says that the server is read-only, and reports whether it does.
// A connection that is in use is closed only when it is given back.
func (db *DB) ReplaceIfDemoted(err error) bool {
	if !ReadOnly(err) {
		return false
	}
	d := &db.demotion
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.replaced) >= replaceAtMostEvery {
		d.replaced = time.Now()
		db.Pool.Reset()
		if d.side != nil {
			d.side.Reset()
		}
	}
	return true
}

func (d *demotionWatch) add(side *pgxpool.Pool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.side = side
}
