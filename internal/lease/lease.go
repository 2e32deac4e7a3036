// Package lease tells live workers from dead ones, and takes work away from the dead.
//
// Each process renews one lease and holds an advisory lock, both on a connection
// of its own. The lock goes the moment a process is killed; the lease runs out
// when one is frozen or cut off. None of this keeps work safe, which is the job
// of fencing. It only decides how soon work resumes.
package lease

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
)

// ErrLost is the cause with which a term ends.
var ErrLost = errors.New("the worker lost its lease")

// Config describes a process's lease.
type Config struct {
	DB       *pg.DB
	Jobs     *dispatch.Client
	Log      *zap.Logger
	Duration time.Duration
	NoLock   bool     // behind a transaction pooler, where a session's lock means nothing
	Handles  []string // kind:name of each definition
	Tables   []Table
	Witness  Witness
}

// Witness is told what the keeper sees, so that it can tell if the database forgets any of that.
// A token stands for one start of one server: see 40_breaks.sql.
type Witness interface {
	Renewed(token int64, at time.Time)
	Surveyed(token int64, at time.Time, workers []string)
}

// A renewal is also a sign of life, by which the time that a failover has lost is measured.
const renewAtLeastEvery = 2 * time.Second

// Keeper holds one process's lease, and reaps on behalf of all.
type Keeper struct {
	Config

	id   string
	lock int64
	stop context.CancelFunc
	wg   sync.WaitGroup
	reap chan struct{}

	mu     sync.Mutex
	term   *Term
	joined chan struct{} // closed when the next term begins

	// Only the renewing goroutine touches these.
	conn       *pgx.Conn
	renewed    time.Time
	distrusted time.Time            // missing locks prove nothing until then
	seen       []string             // the leases at the last survey
	missing    map[string]time.Time // since when each lease's lock has been gone
}

// Start takes the lease and begins renewing and reaping.
func Start(ctx context.Context, cfg Config) (*Keeper, error) {
	k := &Keeper{
		Config: cfg, id: cfg.Jobs.River.ID(), lock: rand.Int64(),
		reap: make(chan struct{}, 1), joined: make(chan struct{}),
	}
	if err := k.renew(ctx); err != nil {
		k.hangUp()
		return nil, fmt.Errorf("take a lease: %w", err)
	}
	ctx, k.stop = context.WithCancel(context.WithoutCancel(ctx))
	k.wg.Go(func() { k.keep(ctx) })
	k.wg.Go(func() { k.reapLoop(ctx) })
	return k, nil
}

// Stop gives up the lease, and hands back whatever this process still owns.
func (k *Keeper) Stop(ctx context.Context) error {
	k.stop()
	k.wg.Wait()
	k.Current().end()
	defer k.hangUp()
	if err := pg.Exec(ctx, k.DB, evictSQL, []string{k.id}, []string{k.id}); err != nil {
		return err
	}
	_, err := k.reapOnce(ctx)
	return err
}

// Term returns the current term, waiting while the process has none.
func (k *Keeper) Term(ctx context.Context) (*Term, error) {
	for {
		k.mu.Lock()
		term, joined := k.term, k.joined
		k.mu.Unlock()
		if term.Alive() {
			return term, nil
		}
		select {
		case <-joined:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Held reports whether the process holds its lease just now.
func (k *Keeper) Held() bool { return k.Current().Alive() }

// Current returns the latest term, which may be over.
func (k *Keeper) Current() *Term {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.term
}

func (k *Keeper) keep(ctx context.Context) {
	ticker := time.NewTicker(min(surveyEvery, k.Duration/6))
	defer ticker.Stop()
	for healthy := true; ; {
		err := k.tick(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			if healthy {
				k.Log.Warn("cannot renew the lease; reconnecting", zap.Error(err))
			}
			k.hangUp()
			k.DB.ReplaceIfDemoted(err)
			// Whatever cut this connection may have cut the others' too.
			k.missing = nil
			if healthy {
				healthy = false
				continue
			}
		} else if !healthy {
			healthy = true
			k.Log.Info("the lease is renewed again")
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (k *Keeper) tick(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, max(k.Duration/3, time.Second))
	defer cancel()
	if k.conn == nil {
		k.distrusted = time.Now().Add(k.Duration)
	}
	if k.conn == nil || time.Since(k.renewed) >= min(k.Duration/3, renewAtLeastEvery) || !k.Current().Alive() {
		if err := k.renew(ctx); err != nil {
			return err
		}
	}
	return k.survey(ctx)
}

const (
	renewSQL = `
		UPDATE towpath.worker_lease SET expires_at = clock_timestamp() + $2::bigint * interval '1 microsecond', renewed_at = clock_timestamp()
		WHERE id = $1 AND expires_at > clock_timestamp() RETURNING towpath.notice_server(), renewed_at`

	joinSQL = `
		INSERT INTO towpath.worker_lease (id, expires_at, handles)
		VALUES ($1, clock_timestamp() + $2::bigint * interval '1 microsecond', coalesce($3::text[], '{}'))
		ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, renewed_at = clock_timestamp()
		RETURNING towpath.notice_server(), renewed_at`

	// Shared, since the server may not have noticed yet that the last connection is gone.
	lockSQL = `
		INSERT INTO towpath.lease_lock (id, lock, server_start)
		SELECT $1, $2::bigint, pg_postmaster_start_time() FROM pg_advisory_lock_shared($2::bigint)
		ON CONFLICT (id) DO UPDATE SET server_start = excluded.server_start`
)

// renew extends the current term or, if that is over, begins a new one.
func (k *Keeper) renew(ctx context.Context) (err error) {
	lockAgain := k.conn == nil
	if k.conn == nil {
		if k.conn, err = k.DB.Dial(ctx, "lease"); err != nil {
			return err
		}
	}
	// Counted from before the statement, so this process gives up no later than others give up on it.
	began := time.Now()
	term := k.Current()
	if term.Alive() {
		held, err := k.write(ctx, renewSQL, k.id, k.Duration.Microseconds())
		if err != nil {
			return err
		}
		if held {
			term.extend(began.Add(k.Duration))
		} else {
			term.end()
		}
	}
	if !term.Alive() {
		if term != nil {
			k.Log.Warn("the lease was lost, and this worker's work with it; joining again")
		}
		if _, err := k.write(ctx, joinSQL, k.id, k.Duration.Microseconds(), k.Handles); err != nil {
			return err
		}
		k.begin(newTerm(began.Add(k.Duration)))
		lockAgain = true
	}
	k.renewed = began
	if lockAgain && !k.NoLock {
		_, err = k.conn.Exec(ctx, k.DB.SQL(lockSQL), k.id, k.lock)
	}
	return err
}

// write takes or renews the lease, and reports whether it did.
func (k *Keeper) write(ctx context.Context, statement string, args ...any) (bool, error) {
	var token int64
	var at time.Time
	err := k.conn.QueryRow(ctx, k.DB.SQL(statement), args...).Scan(&token, &at)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	if err == nil {
		k.Witness.Renewed(token, at)
	}
	return err == nil, err
}

func (k *Keeper) begin(term *Term) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.term = term
	close(k.joined)
	k.joined = make(chan struct{})
}

func (k *Keeper) hangUp() {
	if k.conn != nil {
		pg.HangUp(k.conn)
		k.conn = nil
	}
}
