package pg

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/zap"
)

// Many loops retry a statement until it works, and so never return its error. Failures are
// therefore logged here, where every statement passes, once they have gone on for a while.

// A streakRule says when failures of one kind have gone on for long enough to be logged.
type streakRule struct {
	lasting time.Duration // from the first to the latest
	gap     time.Duration // a longer one ends the streak
}

var (
	// The gap allows for a statement that fails only by timing out.
	anyFailure = streakRule{lasting: time.Second, gap: time.Minute}
	// Giving way to another transaction is routine, unless it never stops.
	contention = streakRule{lasting: 30 * time.Second, gap: 2 * time.Second}
)

const (
	shortestStreak = 3
	logAgainAfter  = time.Minute
)

type failureKind struct {
	what     string
	sqlState string // empty if the server did not answer
}

type streak struct {
	first, latest, logged time.Time
	count                 int
}

// failureLog counts failures by kind. A success does not end a streak, since one
// row can fail for ever while the same statement works for all the others.
type failureLog struct {
	mu      sync.Mutex
	log     *zap.Logger // nil for silence
	streaks map[failureKind]streak
}

// LogFailures has failures that keep recurring logged, each kind at most once a minute. A nil logger ends that.
func (db *DB) LogFailures(log *zap.Logger) {
	f := &db.failures
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log, f.streaks = log, map[failureKind]streak{}
}

// NoteFailure counts err, if there is one, against what was being done. Statements
// that run through a DB or a Tx are counted already.
func (db *DB) NoteFailure(what string, err error) {
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	kind, rule := failureKind{what: what}, anyFailure
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		kind.sqlState = e.Code
	}
	if Contended(err) {
		rule = contention
	}

	f := &db.failures
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.log == nil {
		return
	}
	s, now := f.streaks[kind], time.Now()
	if now.Sub(s.latest) > rule.gap {
		s.first, s.count = now, 0
	}
	s.latest = now
	s.count++
	if s.count >= shortestStreak && now.Sub(s.first) >= rule.lasting && now.Sub(s.logged) >= logAgainAfter {
		s.logged = now
		f.log.Warn(what+" keeps failing", zap.Int("failures", s.count), zap.Duration("over", now.Sub(s.first)), zap.Error(err))
	}
	f.streaks[kind] = s
}

// noted counts a statement's error, and returns it.
func (db *DB) noted(err error) error {
	db.ReplaceIfDemoted(err)
	db.NoteFailure("a database statement", err)
	return err
}
