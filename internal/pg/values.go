package pg

import (
	"database/sql"
	"time"
)

// NullTime returns nil for the zero time, which Towpath stores as NULL.
func NullTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// Time is a scan target that reads NULL as the zero time.
func Time(t *time.Time) sql.Scanner { return (*timeScanner)(t) }

type timeScanner time.Time

func (s *timeScanner) Scan(src any) error {
	t, _ := src.(time.Time)
	*s = timeScanner(t.UTC())
	return nil
}

// Clock tells the database's time between two readings of it. It counts on
// from the reading with this process's monotonic clock, never its wall clock.
type Clock struct {
	read time.Time
	at   time.Time
}

// ClockAt returns a Clock for a reading that was taken at about the local time given.
func ClockAt(read, local time.Time) Clock { return Clock{read: read, at: local} }

// Now returns the database's time.
func (c Clock) Now() time.Time { return c.read.Add(time.Since(c.at)) }

// Local returns when, on this process's clock, the database's will show t.
func (c Clock) Local(t time.Time) time.Time { return c.at.Add(t.Sub(c.read)) }
