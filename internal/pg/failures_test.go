package pg_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/towpath-dev/towpath/internal/pg"
)

func TestFailuresAreLoggedOnlyWhenTheyLastAndThenOnceAMinute(t *testing.T) {
	t.Parallel()
	diskFull, locked := &pgconn.PgError{Code: "53100"}, &pgconn.PgError{Code: "55P03"}
	for name, c := range map[string]struct {
		errs           []error
		every, lasting time.Duration
		lines          int
	}{
		"a blip":                  {[]error{io.EOF}, time.Millisecond, 500 * time.Millisecond, 0},
		"now and then":            {[]error{io.EOF}, 2 * time.Minute, time.Hour, 0},
		"an outage":               {[]error{io.EOF}, 10 * time.Millisecond, 150 * time.Second, 3},
		"timeouts":                {[]error{context.DeadlineExceeded}, 30 * time.Second, 90 * time.Second, 1},
		"two troubles":            {[]error{io.EOF, diskFull}, time.Second, 30 * time.Second, 2},
		"callers who give up":     {[]error{context.Canceled}, time.Second, time.Minute, 0},
		"routine contention":      {[]error{locked}, 5 * time.Second, time.Hour, 0},
		"a lock that is not left": {[]error{locked}, 100 * time.Millisecond, time.Minute, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			core, logs := observer.New(zap.WarnLevel)
			db := pg.New(nil, pg.DefaultSchema, time.Minute)
			defer db.Close()
			db.LogFailures(zap.New(core))
			for began := time.Now(); time.Since(began) < c.lasting; time.Sleep(c.every) {
				for _, err := range c.errs {
					db.NoteFailure("a write", err)
				}
			}
			require.Equal(t, c.lines, logs.FilterMessage("a write keeps failing").Len(), name)
		})
	}
}
