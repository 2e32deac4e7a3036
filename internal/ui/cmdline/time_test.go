package cmdline_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/ui/cmdline"
)

var now = time.Date(2030, 1, 31, 11, 0, 0, 0, time.UTC)

func TestEverySpellingOfATimeGivesTheSameInstant(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[string][]string{
		"2030-01-31T09:00:00Z": {
			"2030-01-31T09:00:00Z", "2030-01-31t09:00z", " 2030-01-31   9:00 ", "2030-01-31 10:00:00+01", "2030-01-31 04:00 -0500",
			"2030-01-31 10:00:00 +0100 CET", "2030/1/31 9am", "31/01/2030 09:00", "1/31/2030 9:00 AM", "31.01.2030 09:00 utc",
			"Thu, 31 Jan 2030 09:00:00 GMT", "JANUARY 31st, 2030 at 10:00 Europe/Paris", "31-jan-2030 09:00", "today 9:00",
			"2h", "2 Hours ago", "-1h60m", "1.5h 30min",
		},
		"2030-01-30T00:00:00Z":     {"2030-01-30", "20300130", "Yesterday", "30 January 2030", "Jan 30, 2030 12 am", "2030-01-30 UTC"},
		"2030-02-02T00:00:00Z":     {"02/02/2030", "in 1d13h", "+37h"},
		"2030-01-31T21:00:01.125Z": {"2030-01-31 21:00:01.125", "2030-01-31 9:00:01,125 pm"},
	} {
		for _, typed := range spellings {
			got, err := cmdline.PastTime("--since", typed, now)
			require.NoError(t, err)
			require.Equal(t, want, got.UTC().Format(time.RFC3339Nano), typed)
		}
	}
	got, err := cmdline.FutureTime("--start-at", "1w", now)
	require.NoError(t, err)
	require.Equal(t, now.AddDate(0, 0, 7), got)
}

func TestAnAmbiguousOrImpossibleTimeIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"01/02/2030 UTC":                "write 2030-02-01 or 2030-01-02",
		"31/01/30 UTC":                  "year in full",
		"2030-01-31 09:00":              "without its zone",
		"2030-01-31 09:00 CST":          "zone CST is ambiguous",
		"2030-01-31 09:00 Mars/Olympus": "unknown time zone",
		"2030-10-27 02:30 Europe/Paris": "twice",
		"2030-03-31 02:30 Europe/Paris": "skip",
		"2030-02-30 UTC":                "real date",
		"2030-01-31 25:00Z":             "real date",
		"3 months":                      "real date",
		"99999999999999999999d":         "real date",
		"30":                            "real date",
		"":                              "real date",
	} {
		_, err := cmdline.FutureTime("--start-at", typed, now)
		require.ErrorContains(t, err, want, typed)
		require.ErrorContains(t, err, "--start-at")
	}
}
