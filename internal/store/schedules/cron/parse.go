package cron

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

const (
	maxLine = 1000

	everyDay = 1<<32 - 1

	// Their places among the six fields.
	dayOfMonth, dayOfWeek = 3, 5
)

var nicknames = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
}

type field struct {
	name     string
	min, max int
	names    []string // of the values from min on
}

var fields = [6]field{
	{name: "second", max: 59},
	{name: "minute", max: 59},
	{name: "hour", max: 23},
	{name: "day of month", min: 1, max: 31},
	{name: "month", min: 1, max: 12, names: strings.Fields(
		"january february march april may june july august september october november december")},
	{name: "day of week", max: 7, names: strings.Fields("sunday monday tuesday wednesday thursday friday saturday")},
}

var (
	comment  = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	strayNth = regexp.MustCompile(`(?m)[a-z\d][ \t]+#[1-5]\s*$`) // "fri #2", which would read as every Friday
	joiner   = regexp.MustCompile(` ?([,-]) ?`)
	item     = regexp.MustCompile(`^(?:[*?]|([a-z]+|\d{1,4})(?:-([a-z]+|\d{1,4}))?)(?:/(\d{1,4}))?$`)

	// What editors and word processors put into a line.
	typography = strings.NewReplacer("\uFEFF", "", "\u200B", "", "\u2013", "-", "\u2212", "-", "\r", "\n")
)

// Line is a parsed crontab line.
type Line struct {
	text string
	spec robfig.SpecSchedule // admits every day
	days days
}

// String returns the line in lower case, with single spaces.
func (l Line) String() string { return l.text }

// Parse reads five crontab fields, six with the seconds first, or a name such as @daily.
func Parse(text string) (Line, error) {
	if len(text) > maxLine {
		return Line{}, fmt.Errorf("it is %d bytes, over the limit of %d", len(text), maxLine)
	}
	text = typography.Replace(strings.ToLower(text))
	if strayNth.MatchString(text) {
		return Line{}, errors.New("its # begins a comment: for a weekday of the month, take out the space, as in fri#2")
	}
	text = comment.ReplaceAllString(text, "")
	text = joiner.ReplaceAllString(strings.Join(strings.Fields(text), " "), "$1")
	typed, err := split(text)
	if err != nil {
		return Line{}, err
	}

	// robfig gets numbers only. As typed, a line can make it panic, has 7 refused
	// for Sunday, and gets errors that name no field.
	l := Line{text: text, spec: robfig.SpecSchedule{Location: time.UTC, Dom: everyDay, Dow: everyDay}}
	for i, bits := range []*uint64{&l.spec.Second, &l.spec.Minute, &l.spec.Hour, nil, &l.spec.Month, nil} {
		for item := range strings.SplitSeq(typed[i], ",") {
			switch {
			case i == dayOfMonth:
				err = l.days.addDayOfMonth(item)
			case i == dayOfWeek:
				err = l.days.addDayOfWeek(item)
			case strings.Contains(item, "?"):
				err = errors.New("use *, since ? goes only in a day field")
			default:
				err = fields[i].add(bits, item)
			}
			if err != nil {
				return Line{}, fmt.Errorf("its %s field is %.40q: %w", fields[i].name, typed[i], err)
			}
		}
	}
	// As in crontab, either day field may match, unless one of them begins with a star.
	l.days.both = beginsWithStar(typed[dayOfMonth]) || beginsWithStar(typed[dayOfWeek])
	if l.atOrAfter(time.Unix(0, 0).UTC()).IsZero() {
		return Line{}, fmt.Errorf("its day of month field is %.40q, and month %.40q has no such day, so it would never fire", typed[3], typed[4])
	}
	return l, nil
}

// split returns all six fields.
func split(text string) ([]string, error) {
	switch {
	case strings.HasPrefix(text, "tz=") || strings.HasPrefix(text, "cron_tz="):
		return nil, errors.New("it begins with a zone: give that as the schedule's zone instead")
	case nicknames[text] != "":
		text = nicknames[text]
	case strings.HasPrefix(text, "@every"):
		return nil, errors.New("it is an interval: give that as Every instead")
	case strings.HasPrefix(text, "@"):
		return nil, errors.New("use one of @hourly, @daily, @midnight, @weekly, @monthly, @yearly and @annually, or five fields")
	}
	if err := refuseOtherDialects(text); err != nil {
		return nil, err
	}
	switch typed := strings.Fields(text); len(typed) {
	case 5:
		return append([]string{"0"}, typed...), nil
	case 6:
		return typed, nil
	default:
		return nil, fmt.Errorf("it needs five fields (minute, hour, day of month, month, day of week), "+
			"or six with the second first, and has %d", len(typed))
	}
}

// Every field's numbers fit in the range of this one.
var numbers = robfig.NewParser(robfig.Second)

// add sets the bits of the values that one item of a list admits.
func (f field) add(bits *uint64, item string) error {
	item, err := f.numeric(item)
	if err != nil {
		return err
	}
	parsed, err := numbers.Parse(item)
	if spec, ok := parsed.(*robfig.SpecSchedule); ok {
		*bits |= spec.Second
	}
	return err
}

// numeric spells one item of a list as first-last/step.
func (f field) numeric(text string) (string, error) {
	m := item.FindStringSubmatch(text)
	if m == nil {
		return "", errors.New("use *, a value, a range such as 1-5, a step such as */2, or a list of those")
	}
	first, last, step := f.min, f.max, 1
	var err error
	if m[1] != "" {
		if first, err = f.value(m[1]); err != nil {
			return "", err
		}
		if m[3] == "" {
			last = first
		}
	}
	if m[2] != "" {
		if last, err = f.value(m[2]); err != nil {
			return "", err
		}
	}
	if m[3] != "" {
		step, _ = strconv.Atoi(m[3]) // the pattern admits only digits
	}
	if weekday := f.max == 7; weekday && first > last && last == 0 {
		last = 7
	} else if weekday && first > last && first == 7 {
		first = 0
	}
	switch span := f.max - f.min + 1; {
	case first > last:
		return "", errors.New("a range must run from low to high: write it as two")
	case step < 1 || step > span:
		return "", fmt.Errorf("use a step from 1 to %d, or Every for a longer interval", span)
	}
	return fmt.Sprintf("%d-%d/%d", first, last, step), nil
}

func (f field) value(text string) (int, error) {
	if i := slices.IndexFunc(f.names, func(name string) bool { return len(text) >= 3 && strings.HasPrefix(name, text) }); i >= 0 {
		return f.min + i, nil
	}
	if n, err := strconv.Atoi(text); err == nil && n >= f.min && n <= f.max {
		return n, nil
	}
	if f.names != nil {
		return 0, fmt.Errorf("use %d to %d, or names such as %.3s", f.min, f.max, f.names[1])
	}
	return 0, fmt.Errorf("use %d to %d", f.min, f.max)
}

// atOrAfter returns the first matching reading of a clock that never changes, or zero.
func (l Line) atOrAfter(wall time.Time) time.Time {
	// 29 February can take forty years to fall on a given weekday.
	for end := wall.AddDate(41, 0, 0); wall.Before(end); wall = wall.Truncate(day).Add(day) {
		wall = l.spec.Next(wall.Add(-time.Nanosecond))
		if wall.IsZero() || l.days.admit(wall) {
			return wall
		}
	}
	return time.Time{}
}

func (l Line) everyHour() bool { return l.spec.Hour == 1<<24-1 }
