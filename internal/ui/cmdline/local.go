package cmdline

import (
	"errors"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/store/schedules/cron"
)

var errNotFixed = errors.New("give a fixed date, such as 2030-01-31 or 2030-01-31 09:00")

// LocalTime reads a fixed date, with or without a time of day. Unless it names a zone
// it is in the one given. A bare date is that day's first instant, or with end its last.
func LocalTime(flag, typed string, zone *time.Location, end bool) (time.Time, error) {
	return explain(flag, typed)(readLocalTime(strings.Join(strings.Fields(typed), " "), zone, end))
}

func readLocalTime(text string, zone *time.Location, end bool) (time.Time, error) {
	// A time that depends on when it is read would move an interval's anchor at every start.
	var never time.Time
	if _, relative := readRelative(strings.ToLower(text), never, 1); relative {
		return never, errNotFixed
	}
	m := moment.FindStringSubmatch(text)
	if m == nil {
		return never, errNoTime
	}
	date, err := readDate(strings.ToLower(m[1]), never)
	switch {
	case err != nil:
		return never, err
	case date.Year() <= 1:
		return never, errNotFixed
	case m[2] != "":
		return readTime(text, never, 1, zone)
	}
	if zone, err = readZone("", m[4], zone); err != nil {
		return never, err
	}
	if end {
		return cron.Instant(date.AddDate(0, 0, 1), zone).Add(-time.Microsecond), nil
	}
	return cron.Instant(date, zone), nil
}
