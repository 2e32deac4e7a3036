// Package cron works out when a schedule ticks. It reads no clock and no database.
package cron

import "time"

const day = 24 * time.Hour

// Ticks returns the first tick later than a time, in UTC, or zero if there is none.
type Ticks func(after time.Time) time.Time

// In returns the line's ticks in a zone. A line for every hour of the day ticks
// on through a repeated hour. Any other names fixed times, which tick once.
func (l Line) In(zone *time.Location) Ticks { return onWallClock(zone, l.everyHour(), l.atOrAfter) }

// Every returns from, and each interval after it. Whole days keep from's time of
// day in the zone. Both must be whole microseconds, and the interval positive.
func Every(interval time.Duration, from time.Time, zone *time.Location) Ticks {
	from = from.UTC()
	next := func(after time.Time) time.Time { return stepTo(from, interval, after.Add(time.Nanosecond)) }
	if interval%day == 0 {
		anchor := from.Add(offset(from, zone))
		next = onWallClock(zone, false, func(wall time.Time) time.Time { return stepTo(anchor, interval, wall) })
	}
	return func(after time.Time) time.Time {
		if after.Before(from) {
			return from
		}
		return next(after)
	}
}

// stepTo returns the first step from the anchor that is not before t. It counts
// in microseconds, since a Duration spans only 292 years.
func stepTo(anchor time.Time, step time.Duration, t time.Time) time.Time {
	gone, size := t.Add(time.Microsecond-1).UnixMicro()-anchor.UnixMicro(), step.Microseconds()
	return time.UnixMicro(anchor.UnixMicro() + (max(gone, 0)+size-1)/size*size).UTC()
}

// Within keeps the ticks from one time to another, both included. A zero time sets no bound.
func (next Ticks) Within(from, until time.Time) Ticks {
	return func(after time.Time) time.Time {
		if after.Before(from) {
			after = from.Add(-time.Nanosecond)
		}
		tick := next(after)
		if tick.Year() > 9999 || (!until.IsZero() && tick.After(until)) {
			return time.Time{}
		}
		return tick
	}
}

// onWallClock turns readings of a zone's clock, written as UTC, into instants. It
// goes through the spans in which the zone's offset stands still.
func onWallClock(zone *time.Location, repeats bool, atOrAfter func(wall time.Time) time.Time) Ticks {
	return func(after time.Time) time.Time {
		for t := after.UTC().Add(time.Nanosecond); ; {
			start, end := span(t, zone)
			shift := offset(t, zone)
			wall := t.Add(shift)
			if !start.IsZero() {
				reached := start.Add(offset(start.Add(-time.Second), zone)) // by the clock, before it changed
				jumped := t.Equal(start) && reached.Before(wall)
				if jumped || (!repeats && reached.After(wall)) {
					wall = reached
				}
			}
			wall = atOrAfter(wall)
			if wall.IsZero() {
				return wall
			}
			switch tick := wall.Add(-shift); {
			case tick.Before(t): // the clock jumped over it
				return t
			case end.IsZero() || tick.Before(end):
				return tick
			}
			t = end
		}
	}
}

func span(t time.Time, zone *time.Location) (start, end time.Time) {
	start, end = t.In(zone).ZoneBounds()
	// Where a zone goes by a rule, Go ends a year's last span after 365 days, even in a leap year.
	if !end.IsZero() && !end.After(t) {
		end = end.Add(day)
	}
	return start.UTC(), end.UTC()
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// Instant returns when a zone's clock first reaches a reading, which is written as UTC.
func Instant(wall time.Time, zone *time.Location) time.Time {
	return onWallClock(zone, false, func(time.Time) time.Time { return wall })(wall.Add(-2 * day))
}
