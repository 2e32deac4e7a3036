package pg

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// A transaction that stays open longer than this leaves its news to the workers' polling.
const watchFor = 2 * time.Second

// commitWatch learns when applications' transactions commit, by asking the
// server about all of them at once. It runs only while it has one to ask about.
type commitWatch struct {
	db   *DB
	ctx  context.Context
	stop context.CancelFunc
	wg   sync.WaitGroup

	mu      sync.Mutex
	open    map[string]*watched
	newest  time.Time
	running bool
}

type watched struct {
	since time.Time
	then  []func()
}

func (w *commitWatch) add(xid string, fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() != nil {
		return
	}
	if !w.running {
		w.running, w.open = true, map[string]*watched{}
		w.wg.Go(w.run)
	}
	w.newest = time.Now()
	if w.open[xid] == nil {
		w.open[xid] = &watched{since: w.newest}
	}
	w.open[xid].then = append(w.open[xid].then, fn)
}

func (w *commitWatch) run() {
	for {
		// Most transactions commit at once. The longer one has not, the less often it is asked about.
		w.mu.Lock()
		pause := min(time.Millisecond+time.Since(w.newest)/4, 25*time.Millisecond)
		w.mu.Unlock()
		time.Sleep(pause)
		if !w.ask() {
			return
		}
	}
}

// ask runs the callbacks of what has committed, and reports whether anything is left to watch.
func (w *commitWatch) ask() bool {
	w.mu.Lock()
	xids := slices.Collect(maps.Keys(w.open))
	w.mu.Unlock()

	ctx, cancel := context.WithTimeout(w.ctx, watchFor)
	defer cancel()
	ended := map[string]bool{}
	_ = w.db.Query(ctx, `
		SELECT xid, status = 'committed' FROM unnest($1::text[]) xid, pg_xact_status(xid::xid8) status
		WHERE status <> 'in progress'`, []any{xids}, func(row Row) error {
		var xid string
		var committed bool
		err := row.Scan(&xid, &committed)
		ended[xid] = committed
		return err
	})

	var due []func()
	w.mu.Lock()
	for xid, tx := range w.open {
		committed, over := ended[xid]
		if committed {
			due = append(due, tx.then...)
		}
		if over || time.Since(tx.since) > watchFor {
			delete(w.open, xid)
		}
	}
	more := len(w.open) > 0 && w.ctx.Err() == nil
	w.running = more
	w.mu.Unlock()
	for _, fn := range due {
		fn()
	}
	return more
}

func (w *commitWatch) close() {
	w.mu.Lock()
	w.stop()
	w.mu.Unlock()
	w.wg.Wait()
}
