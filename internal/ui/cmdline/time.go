package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // a container often has no zone files
)

// PastTime reads a bound of a filter. A bare duration counts back from now, and a time
// with no zone is in UTC, which is how times are shown.
func PastTime(flag, typed string, now time.Time) (time.Time, error) {
	return explain(flag, typed)(readTime(typed, now, -1, time.UTC))
}

// FutureTime reads when something is to happen. A bare duration counts on from now, and a time needs its zone.
func FutureTime(flag, typed string, now time.Time) (time.Time, error) {
	return explain(flag, typed)(readTime(typed, now, 1, nil))
}

func explain(flag, typed string) func(time.Time, error) (time.Time, error) {
	return func(t time.Time, err error) (time.Time, error) {
		// The year 1 holds the zero time, which callers take for no bound at all.
		if year := t.UTC().Year(); err == nil && (year < 2 || year > 9999) {
			err = errors.New("give a time in the years 2 to 9999")
		}
		if err != nil {
			return time.Time{}, fmt.Errorf("%s is %.60q: %w", flag, typed, err)
		}
		return t, nil
	}
}

var (
	errNoTime = errors.New("give a real date such as 2030-01-31, 2030-01-31T09:00:00Z or \"31 Jan 2030 9:00 UTC\", or a duration such as 2h")

	// A date, then perhaps a time of day and a zone.
	moment = regexp.MustCompile(`(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(.+?)` +
		`(?:(?:t|,? | at )(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?|\d\d? ?[ap]m) ?(z|[+-]\d\d(?::?\d\d)?)?)?` +
		`(?: (z|[a-z]{3,5}|[a-z]+/[a-z0-9_/+-]+))?$`)
	ordinal   = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
	separator = regexp.MustCompile(`[-/., ]+`)
	shortYear = regexp.MustCompile(`^\d\d? \w+ \d\d?$`)
)

func readTime(typed string, now time.Time, direction int64, zone *time.Location) (time.Time, error) {
	text := strings.Join(strings.Fields(typed), " ")
	if t, ok := readRelative(strings.ToLower(text), now, direction); ok {
		return t, nil
	}
	m := moment.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, errNoTime
	}
	zone, zoneErr := readZone(strings.ToUpper(m[3]), m[4], zone)
	date, err := readDate(strings.ToLower(m[1]), now.In(cmp.Or(zone, time.UTC)))
	if err := cmp.Or(err, zoneErr); err != nil {
		return time.Time{}, err
	}
	clock, ok := parse(strings.ReplaceAll(strings.ToUpper(cmp.Or(m[2], "0:00")), " ", ""), "15:04:05", "15:04", "3:04:05PM", "3:04PM", "3PM")
	if !ok {
		return time.Time{}, errNoTime
	}
	return inZone(time.Date(date.Year(), date.Month(), date.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), time.UTC), zone)
}

func readRelative(text string, now time.Time, direction int64) (time.Time, bool) {
	for _, form := range []struct {
		before, after string
		direction     int64
	}{{"", " ago", -1}, {"-", "", -1}, {"in ", "", 1}, {"+", "", 1}, {"", "", direction}} {
		if strings.HasPrefix(text, form.before) && strings.HasSuffix(text, form.after) {
			if d, ok := readDuration(strings.TrimSuffix(text[len(form.before):], form.after)); ok {
				return now.Add(time.Duration(form.direction * int64(d))), true
			}
		}
	}
	return now, text == "now"
}

func parse(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func readDate(text string, now time.Time) (time.Time, error) {
	if days, ok := map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}[text]; ok {
		return now.AddDate(0, 0, days), nil
	}
	text = separator.ReplaceAllString(ordinal.ReplaceAllString(strings.Replace(text, "sept ", "sep ", 1), "$1"), " ")
	if t, ok := parse(text, "2006 1 2", "20060102", "2006 Jan 2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"); ok {
		return t, nil
	}
	dayFirst, isDayFirst := parse(text, "2 1 2006")
	monthFirst, isMonthFirst := parse(text, "1 2 2006")
	switch {
	case isDayFirst && isMonthFirst && !dayFirst.Equal(monthFirst):
		return time.Time{}, fmt.Errorf("that is ambiguous: write %s or %s", dayFirst.Format(time.DateOnly), monthFirst.Format(time.DateOnly))
	case isDayFirst:
		return dayFirst, nil
	case isMonthFirst:
		return monthFirst, nil
	case shortYear.MatchString(text):
		return time.Time{}, errors.New("that is ambiguous: write the year in full, as in 2030-01-31")
	}
	return time.Time{}, errNoTime
}

func readZone(offset, name string, otherwise *time.Location) (*time.Location, error) {
	switch {
	case offset != "":
		if t, ok := parse(offset, "Z07:00", "Z0700", "Z07"); ok {
			_, seconds := t.Zone()
			return time.FixedZone(offset, seconds), nil
		}
		return nil, errNoTime
	case strings.EqualFold(name, "utc"), strings.EqualFold(name, "gmt"), name == "z", name == "Z":
		return time.UTC, nil
	case strings.Contains(name, "/"):
		return time.LoadLocation(name)
	case name != "":
		return nil, fmt.Errorf("the zone %s is ambiguous: use UTC, an offset such as +01:00, or a name such as Europe/Paris", name)
	case otherwise == nil:
		return nil, errors.New("that is ambiguous without its zone: add UTC, an offset such as +01:00, or a name such as Europe/Paris")
	}
	return otherwise, nil
}

// inZone returns the one instant at which a zone's clocks show wall, which is given as UTC.
func inZone(wall time.Time, zone *time.Location) (time.Time, error) {
	var found time.Time
	for _, near := range []time.Duration{-day, day} {
		_, offset := wall.Add(near).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		if _, then := t.In(zone).Zone(); then != offset {
			continue
		}
		if !found.IsZero() && !found.Equal(t) {
			return time.Time{}, fmt.Errorf("that is ambiguous, since clocks in %s show it twice: give an offset such as +01:00", zone)
		}
		found = t
	}
	if found.IsZero() {
		return time.Time{}, fmt.Errorf("clocks in %s skip that time", zone)
	}
	return found, nil
}
