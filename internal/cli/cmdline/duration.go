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

const day = 24 * time.Hour

var (
	durationPart = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*([a-z]+),?`)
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
	var total float64
	for rest := strings.ToLower(strings.TrimSpace(typed)); ; {
		m := durationPart.FindStringSubmatch(rest)
		if m == nil {
			return 0, false
		}
		var unit time.Duration
		for length, names := range units {
			if slices.Contains(names, m[2]) {
				unit = length
			}
		}
		n, _ := strconv.ParseFloat(m[1], 64) // too many digits give infinity
		if total += n * float64(unit); unit == 0 || total > float64(100*366*day) {
			return 0, false
		}
		if rest = rest[len(m[0]):]; rest == "" {
			return time.Duration(math.Round(total)), true
		}
	}
}
