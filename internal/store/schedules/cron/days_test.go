package cron

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLastDaysAndNthWeekdays(t *testing.T) {
	for line, times := range map[string]string{
		"0 3 L * *":             "2028-01-01T00:00:00Z 2028-01-31T03:00:00Z 2028-02-29T03:00:00Z 2028-03-31T03:00:00Z 2028-04-30T03:00:00Z",
		"0 3 15, l feb ?":       "2027-01-01T00:00:00Z 2027-02-15T03:00:00Z 2027-02-28T03:00:00Z 2028-02-15T03:00:00Z",
		"0 3 L-2 * *":           "2027-02-01T00:00:00Z 2027-02-26T03:00:00Z 2027-03-29T03:00:00Z",
		"0 9 * * FRI#2":         "2025-01-01T00:00:00Z 2025-01-10T09:00:00Z 2025-02-14T09:00:00Z 2025-03-14T09:00:00Z 2025-04-11T09:00:00Z",
		"0 9 * * 7#1,mon#3 # x": "2025-01-01T00:00:00Z 2025-01-05T09:00:00Z 2025-01-20T09:00:00Z 2025-02-02T09:00:00Z",
		"0 9 * * fri#5":         "2025-01-01T00:00:00Z 2025-01-31T09:00:00Z 2025-05-30T09:00:00Z",
		"0 9 * 2 sun#5":         "2088-03-01T00:00:00Z 2128-02-29T09:00:00Z",
		"0 9 * * 5L":            "2025-01-01T00:00:00Z 2025-01-31T09:00:00Z 2025-02-28T09:00:00Z 2025-03-28T09:00:00Z",
		"0 0 9 ? * FRIL":        "2025-03-01T00:00:00Z 2025-03-28T09:00:00Z 2025-04-25T09:00:00Z",
		"0 9 L * fri#2":         "2025-01-01T00:00:00Z 2025-01-10T09:00:00Z 2025-01-31T09:00:00Z",
	} {
		t.Run(line, func(t *testing.T) { requireTicks(t, parse(t, line).In(time.UTC), times) })
	}
	// The day is the zone's, and this last day has no half past two.
	requireTicks(t, parse(t, "30 2 L * *").In(load(t, "Europe/Paris")), "2024-03-01T00:00:00Z 2024-03-31T03:00:00+02:00 2024-04-30T02:30:00+02:00")
}

func TestLinesThatOtherSchedulersReadDifferentlyAreRefusedWithTheirSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"0 12 * * ? *":         `write "0 12 * * *"`,
		"cron(0 12 * * ? *)":   `write "0 12 * * *"`,
		"0/15 * ? * * *":       `write "0/15 * * * *"`,
		"0 18 ? * MON-FRI *":   `write "0 18 * * mon-fri"`,
		"0 8 ? * 2-6 *":        `write "0 8 * * mon-fri"`,
		"0 8 ? * 1,6#3,7L *":   `write "0 8 * * sun,fri#3,satl"`,
		"0 8 1 * ? 2030":       `write "0 8 1 * *", and give its years as From and Until`,
		"0 15 10 ? * 6L *":     `write "15 10 * * fril"`,
		"30 15 10 * * ? *":     `write "30 15 10 * * *"`,
		"0 0 12 ? * 2":         `write "0 12 * * mon" if it is from Quartz, or "0 12 * * 2" if 1 is Monday`,
		"0 0 12 ? * 2-6/2":     `write "0 12 * * mon-fri/2" if it is from Quartz`,
		"? ? * * *":            "only in a day field",
		"0 9 * * fri #2":       "take out the space",
		"0 9 * * fri#6":        "#1 to #5",
		"0 9 * * L":            "day of week field",
		"0 9 15W * *":          "nearest weekday",
		"0 9 L-31 * *":         "L-30",
		"0 9 L-30 feb,april *": "never fire",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, want, text)
	}
	for typed, clean := range map[string]string{
		"0 0 12 * * ?": "0 12 * * *", "0 0 12 ? * MON": "0 12 * * 1", "0 0 12 ? * */2": "0 12 * * */2", "0 12 * * * #2": "0 12 * * *",
		"0 0 12 ? * 0": "0 12 * * sun", "0 0 12 ? * fri#2": "0 12 * * 5#2",
	} {
		from := at(t, "2025-01-01T13:00:00Z")
		require.Equal(t, parse(t, clean).In(time.UTC)(from), parse(t, typed).In(time.UTC)(from), typed)
	}
}
