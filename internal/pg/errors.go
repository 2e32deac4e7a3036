package pg

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"
)

// Refused reports whether the server answered with an error and kept the
// session, which proves that the transaction did not commit. After any other
// error it may have, or may yet.
func Refused(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.SeverityUnlocalized == "ERROR"
}

// Contended reports whether a transaction was refused only because of another one.
func Contended(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (e.Code == "55P03" || e.Code == "40001" || e.Code == "40P01")
}

// Permanent reports whether trying again cannot help: the pool is closed, or the
// server refused the values or the statement itself.
func Permanent(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.Contains([]string{"22", "23", "3F", "42", "54"}, e.Code[:min(2, len(e.Code))]) && !outOfIDs(e)
	}
	return errors.Is(err, puddle.ErrClosedPool)
}

// Unwell reports whether the server refused for a trouble of its own: it is out
// of disk, memory or transaction ids, or cannot read or write its files.
func Unwell(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (slices.Contains([]string{"53000", "53100", "53200", "58000", "58030"}, e.Code) || outOfIDs(e))
}

// outOfIDs is the server's stop before wraparound, which a vacuum ends. It shares its code with values that are too large.
func outOfIDs(e *pgconn.PgError) bool {
	return e.Routine == "GetNewTransactionId" || e.Routine == "GetNewMultiXactId"
}

// ReadOnly reports whether the server refused a write in a read-only transaction.
func ReadOnly(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.Code == "25006"
}

// Pause waits before the given retry, counted from 0: from 1 ms, doubling up to limit.
func Pause(ctx context.Context, retry int, limit time.Duration) error {
	d := min(time.Millisecond<<min(retry, 20), limit)
	timer := time.NewTimer(d/2 + rand.N(d/2+1))
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}

// Opaque hides an error of the server's from the tests above, so that nothing
// is tried again on its account. Other errors pass through.
func Opaque(err error) error {
	if _, ok := errors.AsType[*pgconn.PgError](err); ok {
		return errors.New(err.Error())
	}
	return err
}
