package cron

import (
	"fmt"
	"regexp"
	"strings"
)

// Quartz and EventBridge write lines that look like crontab's, but end in a year and count
// weekdays from 1 for Sunday. Both need a ? in one of the day fields, which gives them away.

// A weekday's number, as opposed to a step (/2) or a place in the month (#2).
var weekdayNumber = regexp.MustCompile(`(^|[,-])0*([1-7])(l?)\b`)

// refuseOtherDialects returns an error, with the spelling to use, for a line that would tick at other times than its author meant.
func refuseOtherDialects(text string) error {
	if inner, wrapped := strings.CutPrefix(text, "cron("); wrapped {
		text = strings.TrimSuffix(inner, ")")
	}
	typed := strings.Fields(text)
	if len(typed) == 6 && (typed[2] == "?" || typed[4] == "?") {
		typed = append([]string{"0"}, typed...) // EventBridge's is Quartz's without the second
	}
	if len(typed) < 6 || (typed[dayOfMonth] != "?" && typed[dayOfWeek] != "?") {
		return nil
	}
	named := weekdayNumber.ReplaceAllStringFunc(typed[dayOfWeek], func(number string) string {
		m := weekdayNumber.FindStringSubmatch(number)
		return m[1] + fields[dayOfWeek].names[m[2][0]-'1'][:3] + m[3]
	})
	switch {
	case len(typed) == 7 && beginsWithStar(typed[6]) && len(typed[6]) == 1:
		return fmt.Errorf("it ends in a year field, as in EventBridge or Quartz: write %.100q", respell(typed, named))
	case len(typed) == 7:
		return fmt.Errorf("it ends in a year field, as in EventBridge or Quartz: write %.100q, and give its years as From and Until", respell(typed, named))
	case len(typed) == 6 && named != typed[dayOfWeek]:
		return fmt.Errorf("with a ? it may count weekdays from 1 for Sunday: write %.100q if it is from Quartz, or %.100q if 1 is Monday",
			respell(typed, named), respell(typed, typed[dayOfWeek]))
	}
	return nil
}

// respell returns a line in five fields, or in six if it needs its second.
func respell(typed []string, weekdays string) string {
	line := strings.Join(typed[:dayOfWeek], " ") + " " + weekdays
	return strings.TrimPrefix(strings.ReplaceAll(line, "?", "*"), "0 ")
}

// Stored returns a stored line as Parse takes it. The first release took a ? for a * in any field,
// and a schedule that it stored goes on ticking as it did.
func Stored(text string) string {
	if strings.Contains(text, "?") {
		if _, err := Parse(text); err != nil {
			return strings.ReplaceAll(text, "?", "*")
		}
	}
	return text
}
