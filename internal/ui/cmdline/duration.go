package cmdline

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	day     = 24 * time.Hour
	longest = 100 * 366 * day
)

var (
	durationPart = regexp.MustCompile(`^\s*(\d+)(\.\d+)?\s*([a-z]+),?`)
	units        = map[time.Duration][]string{
		time.Millisecond: {"ms", "millisecond", "milliseconds"},
		time.Second:      {"s", "sec", "secs", "second", "seconds"},
		time.Minute:      {"m", "min", "mins", "minute", "minutes"},
		time.Hour:        {"h", "hr", "hrs", "hour", "hours"},
		day:              {"d", "day", "days"},
		7 * day:          {"w", "week", "weeks"},
	}
)

// Duration reads a length of time such as 90s, 1h30m or "2 days". A day is 24 hours.
func Duration(flag, typed string) (time.Duration, error) {
	d, ok := readDuration(typed)
	if !ok {
		return 0, fmt.Errorf("%s is %.40q: give a number with its unit, such as 30s, 1h30m or 2d, of up to 100 years", flag, typed)
	}
	return d, nil
}

func readDuration(typed string) (time.Duration, bool) {
	var total time.Duration
	for rest := strings.ToLower(strings.TrimSpace(typed)); ; {
		m := durationPart.FindStringSubmatch(rest)
		if m == nil {
			return 0, false
		}
		var unit time.Duration
		for length, names := range units {
			if slices.Contains(names, m[3]) {
				unit = length
			}
		}
		// Only the fraction is a float, which cannot hold a year to the nanosecond.
		whole, _ := strconv.ParseInt(m[1], 10, 64) // too many digits give the largest
		fraction, _ := strconv.ParseFloat("0"+m[2], 64)
		if unit == 0 || whole > int64(longest/unit) {
			return 0, false
		}
		if total += time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit))); total > longest {
			return 0, false
		}
		if rest = rest[len(m[0]):]; rest == "" {
			return total, true
		}
	}
}
