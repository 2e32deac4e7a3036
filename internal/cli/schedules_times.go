package cli

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/schedules/cron"
)

const wholeDay = 24 * time.Hour

var (
	weeksAndDays = regexp.MustCompile(`^(?:(\d{1,5})w)?(?:(\d{1,6})d)?(\d.*)?$`)
	intervalUnit = regexp.MustCompile(`\s*([a-z]+)\s*`)
)

// readInterval reads a Go duration, which may begin with weeks and days.
func readInterval(flag, typed string) (time.Duration, error) {
	if m := weeksAndDays.FindStringSubmatch(intervalUnit.ReplaceAllString(strings.ToLower(strings.TrimSpace(typed)), "$1")); m != nil && m[0] != "" {
		weeks, _ := strconv.Atoi(m[1]) // absent is 0
		days, _ := strconv.Atoi(m[2])
		rest, err := time.ParseDuration("0s" + m[3])
		if days += 7 * weeks; (err == nil || m[3] == "0") && int64(days) <= int64((math.MaxInt64-rest)/wholeDay) {
			return time.Duration(days)*wholeDay + rest, nil
		}
	}
	return 0, fmt.Errorf("%s is %.40q: give an interval such as 30s, 1h30m, 1d or 2w", flag, typed)
}

func intervalText(d time.Duration) string {
	switch {
	case d == 0:
		return ""
	case d%wholeDay == 0:
		return fmt.Sprintf("%dd", d/wholeDay)
	}
	return d.String()
}

// The year comes first, since 01/02/2030 could be either of two days.
var dateFirst = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ](.+))?$`)

// readLocalTime reads a date, with or without a time of day. With no offset it is
// in the zone given. A bare date is that day's first instant, or with end its last.
func readLocalTime(flag, typed, zoneName string, end bool) (time.Time, error) {
	zone, err := cron.Zone(zoneName)
	if err != nil {
		return time.Time{}, fmt.Errorf("--zone is %.70q: %w", zoneName, err)
	}
	if m := dateFirst.FindStringSubmatch(strings.Join(strings.Fields(strings.ToUpper(typed)), " ")); m != nil {
		text := m[1] + "-" + m[2] + "-" + m[3] + "T" + strings.ReplaceAll(strings.Replace(m[4], "UTC", "Z", 1), " ", "")
		if date, err := time.Parse("2006-1-2T", text); err == nil && end {
			return cron.Instant(date.AddDate(0, 0, 1), zone).Add(-time.Microsecond), nil
		} else if err == nil {
			return cron.Instant(date, zone), nil
		}
		for _, layout := range []string{"2006-1-2T15:04:05", "2006-1-2T15:04"} {
			if wall, err := time.Parse(layout, text); err == nil {
				return cron.Instant(wall, zone), nil
			}
			for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
				if t, err := time.Parse(layout+offset, text); err == nil {
					return t, nil
				}
			}
		}
	}
	return time.Time{}, fmt.Errorf("%s is %.40q: give a real date with the year first, such as 2030-01-31, "+
		"2030-01-31 09:00 or 2030-01-31T09:00:00Z", flag, typed)
}
