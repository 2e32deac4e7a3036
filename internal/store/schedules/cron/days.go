package cron

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// days are the dates that a line's two day fields admit. Each number is a set of bits.
type days struct {
	ofMonth    uint64    // bit n: the nth day
	beforeLast uint64    // bit n: n days before the month's last
	ofWeek     uint64    // bit 0 is Sunday
	nth        [7]uint64 // for each weekday, bit n: its nth in the month; bit 0: its last
	both       bool      // both fields must match, not either
}

var (
	lastDay    = regexp.MustCompile(`^l(?:-(\d{1,4}))?$`)
	nearestDay = regexp.MustCompile(`^(l|\d+)w$`)
	nthWeekday = regexp.MustCompile(`^([a-z]+|\d)(?:#(\d*)|(l))$`)
)

// addDayOfMonth reads one item of a list: L, L-n, or what any field takes.
func (d *days) addDayOfMonth(item string) error {
	if nearestDay.MatchString(item) {
		return errors.New("there is no W for the nearest weekday: tick on the day itself, and have the workflow wait")
	}
	m := lastDay.FindStringSubmatch(item)
	if m == nil {
		return fields[dayOfMonth].add(&d.ofMonth, item)
	}
	before, _ := strconv.Atoi(m[1]) // digits, or none for 0
	if before > 30 {
		return errors.New("use L for the last day, or L-1 to L-30 for one before it")
	}
	d.beforeLast |= 1 << before
	return nil
}

// addDayOfWeek reads one item of a list: fri#2, friL, or what any field takes.
func (d *days) addDayOfWeek(item string) error {
	m := nthWeekday.FindStringSubmatch(item)
	if m == nil {
		err := fields[dayOfWeek].add(&d.ofWeek, item)
		d.ofWeek |= d.ofWeek >> 7 // 7 is Sunday too
		return err
	}
	weekday, err := fields[dayOfWeek].value(m[1])
	if err != nil {
		return err
	}
	n, _ := strconv.Atoi(m[2]) // 0 for the last
	if m[3] == "" && (n < 1 || n > 5) {
		return errors.New("use #1 to #5, as in fri#2, or friL for the month's last Friday")
	}
	d.nth[weekday%7] |= 1 << n
	return nil
}

func has(bits uint64, n int) bool { return bits>>n&1 == 1 }

func (d days) admit(date time.Time) bool {
	left := time.Date(date.Year(), date.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day() - date.Day()
	nth := d.nth[date.Weekday()]
	byMonth := has(d.ofMonth, date.Day()) || has(d.beforeLast, left)
	byWeek := has(d.ofWeek, int(date.Weekday())) || has(nth, (date.Day()+6)/7) || (has(nth, 0) && left < 7)
	if d.both {
		return byMonth && byWeek
	}
	return byMonth || byWeek
}

func beginsWithStar(field string) bool { return strings.ContainsAny(field[:1], "*?") }
