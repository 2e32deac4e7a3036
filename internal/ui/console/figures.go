package console

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
)

// number groups an integer's digits.
func number(n any) string {
	digits := fmt.Sprint(n)
	for at := len(digits) - 3; at > strings.Count(digits, "-"); at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// capped is number for a count that stops at a limit.
func capped(n, limit int) string {
	if n >= limit {
		return number(limit) + "+"
	}
	return number(n)
}

const day = 24 * time.Hour

// span spells a duration in at most two units.
func span(d time.Duration) string {
	two := func(big, small time.Duration, bigName, smallName string) string {
		text := strconv.Itoa(int(d/big)) + bigName
		if rest := d % big / small; rest > 0 {
			text += " " + strconv.Itoa(int(rest)) + smallName
		}
		return text
	}
	switch {
	case d <= 0:
		return "0s"
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return strconv.Itoa(int(d.Milliseconds())) + "ms"
	case d < 10*time.Second:
		return d.Truncate(100 * time.Millisecond).String()
	case d < time.Minute:
		return d.Truncate(time.Second).String()
	case d < time.Hour:
		return two(time.Minute, time.Second, "m", "s")
	case d < day:
		return two(time.Hour, time.Minute, "h", "m")
	}
	return two(day, time.Hour, "d", "h")
}

// period spells a duration that somebody has set, and so leaves nothing out.
func period(d time.Duration) string {
	var parts []string
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if d >= unit.size {
			parts, d = append(parts, strconv.Itoa(int(d/unit.size))+unit.name), d%unit.size
		}
	}
	if d > 0 || parts == nil {
		parts = append(parts, d.String())
	}
	return strings.Join(parts, " ")
}

// stamp spells a time as the towpath command does, in UTC.
func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

func (c *console) now() time.Time { return c.clock.Load().Now() }

func (c *console) relative(t time.Time) string {
	d := c.now().Sub(t).Abs().Truncate(time.Second)
	if d >= time.Minute {
		d = d.Truncate(time.Minute)
	}
	switch {
	case d == 0:
		return "now"
	case t.After(c.now()):
		return "in " + span(d)
	}
	return span(d) + " ago"
}

// ago shows how far a time is from now.
func (c *console) ago(t time.Time) template.HTML { return timeElement(t, c.relative(t)) }

// when shows the time itself as well.
func (c *console) when(t time.Time) template.HTML {
	return timeElement(t, stamp(t)+` <span class="muted">`+c.relative(t)+`</span>`)
}

func timeElement(t time.Time, content string) template.HTML {
	if t.IsZero() {
		return `<span class="muted">–</span>`
	}
	precise := t.UTC().Format("2006-01-02T15:04:05.000Z")
	return template.HTML(`<time datetime="` + precise + `" title="` + precise + `">` + content + `</time>`) //nolint:gosec // no user's text
}

// percent is a coordinate in an SVG that stretches with the page.
func percent(fraction float64) string { return strconv.FormatFloat(100*fraction, 'f', 2, 64) + "%" }
