package cron

import (
	"archive/zip"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return parsed.UTC()
}

func load(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := Zone(name)
	require.NoError(t, err)
	return zone
}

func parse(t *testing.T, text string) Line {
	t.Helper()
	line, err := Parse(text)
	require.NoError(t, err, text)
	return line
}

// requireTicks checks the ticks that follow the first of some times.
func requireTicks(t *testing.T, next Ticks, times string) {
	t.Helper()
	all := strings.Fields(times)
	for i, want := range all[1:] {
		require.Equal(t, at(t, want), next(at(t, all[i])), "after %s", all[i])
	}
}

func TestLinesTickThroughClockChangesAndOddDates(t *testing.T) {
	for name, c := range map[string]struct{ line, zone, times string }{
		"a skipped time fires once, after the gap": {"0 2 * * *", "America/Los_Angeles",
			"2025-03-08T02:00:00-08:00 2025-03-09T03:00:00-07:00 2025-03-10T02:00:00-07:00"},
		"a repeated time fires once": {"30 1 * * *", "America/Los_Angeles",
			"2025-11-01T01:30:00-07:00 2025-11-02T01:30:00-07:00 2025-11-03T01:30:00-08:00"},
		"nor again when asked from inside the second hour": {"30 1 * * *", "America/Los_Angeles",
			"2025-11-02T01:10:00-08:00 2025-11-03T01:30:00-08:00"},
		"an hourly line goes on through the repeated hour": {"@hourly", "America/Los_Angeles",
			"2025-11-02T00:00:00-07:00 2025-11-02T01:00:00-07:00 2025-11-02T01:00:00-08:00 2025-11-02T02:00:00-08:00"},
		"several skipped times are one tick": {"*/20 2,3 * * *", "America/Los_Angeles",
			"2025-03-09T00:00:00-08:00 2025-03-09T03:00:00-07:00 2025-03-09T03:20:00-07:00"},
		"a day with no midnight": {"@daily", "America/Santiago", "2025-09-06T00:00:00-04:00 2025-09-07T01:00:00-03:00"},
		"a whole day that is skipped": {"0 12 * * *", "Pacific/Apia",
			"2011-12-29T12:00:00-10:00 2011-12-31T00:00:00+14:00 2011-12-31T12:00:00+14:00"},
		"the last day of a far leap year": {"0 12 * * *", "Europe/Paris",
			"2040-12-30T12:00:00+01:00 2040-12-31T12:00:00+01:00 2041-01-01T12:00:00+01:00"},
		"eight years with no leap day":  {"0 0 29 2 *", "", "2096-02-29T00:00:00Z 2104-02-29T00:00:00Z"},
		"forty with none on a Sunday":   {"0 0 29 2 */7", "", "2088-02-29T00:00:00Z 2128-02-29T00:00:00Z"},
		"either day field may match":    {"0 0 13 * fri", "", "2025-05-10T00:00:00Z 2025-05-13T00:00:00Z 2025-05-16T00:00:00Z"},
		"unless one begins with a star": {"0 0 */2 * fri", "", "2025-05-09T00:00:00Z 2025-05-23T00:00:00Z"},
		"seconds come first":            {"*/20 0 0 * * *", "", "2025-01-01T00:00:00.5Z 2025-01-01T00:00:20Z 2025-01-01T00:00:40Z"},
	} {
		t.Run(name, func(t *testing.T) { requireTicks(t, parse(t, c.line).In(load(t, c.zone)), c.times) })
	}
}

func TestWholeDayIntervalsKeepTheirTimeOfDayAndOthersTheirLength(t *testing.T) {
	zone := load(t, "America/Los_Angeles")
	requireTicks(t, Every(14*day, at(t, "2025-02-23T02:30:00-08:00"), zone),
		"2020-01-01T00:00:00Z 2025-02-23T02:30:00-08:00 2025-03-09T03:00:00-07:00 2025-03-23T02:30:00-07:00")
	requireTicks(t, Every(12*time.Hour, at(t, "2025-03-08T20:00:00-08:00"), zone), "2025-03-08T20:00:00-08:00 2025-03-09T09:00:00-07:00")
	requireTicks(t, Every(time.Hour, at(t, "1970-01-01T00:30:00Z"), zone), "9000-01-01T00:00:00Z 9000-01-01T00:30:00Z")
}

func TestLinesAsPeopleTypeThemMeanTheSame(t *testing.T) {
	for clean, typed := range map[string][]string{
		"0 9 * * 1-5": {
			"0\t9  * *\tMON-fri", " 00 09 * * Monday-FRIDAY\r\n", "\uFEFF0 9 * * mon\u2013fri", "0\u00a09 ? * 1, 2,3 ,4-5",
			"# weekdays\r\n0 9 * * mon - fri # early\r\n", "0 0 9 * * 1-5",
		},
		"0 0 * * 0":      {"0 0 * * 7", "@Weekly ", "0 0 * * SUN", "0 0 * * 0,7", "0 0 * * sun-sun", "0 */60 0 * * 7-7"},
		"0 0 * * 0,5,6":  {"0 0 * * 5-7", "0 0 * * fri-sun"},
		"0 0 * * 0-2":    {"0 0 * * 7-2", "0 0 * * sun-tues"},
		"0 0 1 1-10/3 *": {"0 0 1 */3 *", "0 0 1 Jan,APR,july,oct *", "0 0 1 1/3 *"},
	} {
		for _, text := range typed {
			got, want := parse(t, text).In(time.UTC), parse(t, clean).In(time.UTC)
			for tick, n := at(t, "2025-01-01T00:00:00Z"), 0; n < 20; tick, n = want(tick), n+1 {
				require.Equal(t, want(tick), got(tick), "%q", text)
			}
			require.Equal(t, parse(t, text), parse(t, parse(t, text).String()))
		}
	}
}

func TestBadLinesNameTheirFault(t *testing.T) {
	for text, want := range map[string]string{
		"TZ=0": "zone", "CRON_TZ=UTC": "zone", "CRON_TZ=UTC 0 0 * * *": "zone", "* * * * TZ=0": "day of week field",
		"": "has 0", "* * * *": "has 4", "0 0 * * * /bin/true now": "five fields", "@reboot": "@hourly", "@every 1h": "Every",
		"60 * * * * *": "second field", "60 * * * *": "minute field", "* 24 * * *": "hour field", "* * 0 * *": "day of month field",
		"* * * 13 *": "its month field", "* * * * 8": "day of week field", "* * * ju *": "its month field", "* * L2 * *": "day of month field",
		"*/0 * * * *": "step", "*/90 * * * *": "step", "* 22-2 * * *": "low to high", "1,,2 * * * *": "minute field",
		"*-5 * * * *": "minute field", "* * * * 1-2#2": "day of week field", "99999999999999999999 * * * *": "minute field",
		"0 0 30 2 *": "never fire", "0 0 31 apr,jun *": "never fire", strings.Repeat("1,", 600): "over the limit",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, want, "%q", text)
	}
}

func TestNoLinePanics(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 1))
	pieces := strings.Split("*|*|* |* |* |1 |7 |0|31|-|/|,|?|sun|feb|TZ=|@|#| |\x00|\xff", "|")
	valid := 0
	for range 5000 {
		var text strings.Builder
		for range 4 + random.IntN(5) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		if line, err := Parse(text.String()); err == nil {
			valid++
			require.False(t, line.In(time.UTC)(time.Unix(1e9, 0)).IsZero(), "%q", &text)
		}
	}
	require.Positive(t, valid)
}

func TestEveryZoneLoadsInAnyLetterCase(t *testing.T) {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	require.NoError(t, err)
	all, err := zip.OpenReader(strings.TrimSpace(string(root)) + "/lib/time/zoneinfo.zip")
	require.NoError(t, err)
	defer all.Close()
	require.Greater(t, len(all.File), 400)
	for _, f := range all.File {
		for _, typed := range []string{f.Name, strings.ToUpper(f.Name), " " + strings.ReplaceAll(strings.ToLower(f.Name), "_", " ") + "\r\n"} {
			require.Equal(t, f.Name, load(t, typed).String())
		}
	}
	for _, name := range []string{"Local", "localtime", "Mars/Olympus", "../zoneinfo/UTC", "+02:00", "Europe"} {
		_, err := Zone(name)
		require.ErrorContains(t, err, "IANA", name)
	}
}

// scan finds ticks as a person watching the zone's clock would, a minute at a time.
func scan(zone *time.Location, from, to time.Time, repeats bool, matches func(wall time.Time) bool) (ticks []time.Time) {
	read := func(t time.Time) time.Time {
		l := t.In(zone)
		return time.Date(l.Year(), l.Month(), l.Day(), l.Hour(), l.Minute(), 0, 0, time.UTC)
	}
	highest := read(from)
	for t := from.Add(time.Minute); t.Before(to); t = t.Add(time.Minute) {
		wall := read(t)
		fires := repeats && matches(wall)
		for highest.Before(wall) {
			highest = highest.Add(time.Minute)
			fires = fires || matches(highest)
		}
		if fires {
			ticks = append(ticks, t)
		}
	}
	return ticks
}

// randomField returns a field as typed, and the values that it admits.
func randomField(random *rand.Rand, low, high int, likely ...int) (string, map[int]bool) {
	pick := func() int {
		if random.IntN(4) > 0 {
			return likely[random.IntN(len(likely))]
		}
		return low + random.IntN(high-low+1)
	}
	admitted := map[int]bool{}
	admit := func(first, last, step int) {
		for v := first; v <= last; v += step {
			admitted[v] = true
		}
	}
	a, b, step := pick(), pick(), 1+random.IntN(4)
	switch random.IntN(5) {
	case 0:
		admit(low, high, step)
		return fmt.Sprintf("*/%d", step), admitted
	case 1:
		admit(min(a, b), max(a, b), step)
		return fmt.Sprintf("%d-%d/%d", min(a, b), max(a, b), step), admitted
	case 2:
		admit(low, high, 1)
		return "*", admitted
	default:
		admitted[a], admitted[b] = true, true
		return fmt.Sprintf("%d,%d", a, b), admitted
	}
}

func TestTicksAgreeWithAMinuteByMinuteScanAroundClockChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 2))
	compared := 0
	for _, c := range []struct {
		zone string
		year int
	}{
		{"Australia/Lord_Howe", 2025}, {"Australia/Lord_Howe", 2044}, {"America/Santiago", 2022}, {"America/Santiago", 2025},
		{"America/Los_Angeles", 2025}, {"Pacific/Apia", 2011}, {"Antarctica/Troll", 2025}, {"Africa/Casablanca", 2025},
		{"Pacific/Chatham", 2025}, {"America/Havana", 2025}, {"Europe/Dublin", 2040},
	} {
		zone := load(t, c.zone)
		for _, change := range changes(zone, c.year) {
			for range 8 {
				compared += compare(t, random, zone, change)
			}
		}
	}
	require.Greater(t, compared, 10_000)
}

// changes returns the first noon after each of a year's clock changes, and its last day.
func changes(zone *time.Location, year int) []time.Time {
	all := []time.Time{time.Date(year, 12, 31, 12, 0, 0, 0, time.UTC)}
	for t := time.Date(year, 1, 1, 12, 0, 0, 0, time.UTC); t.Year() == year; t = t.Add(day) {
		if offset(t, zone) != offset(t.Add(-day), zone) {
			all = append(all, t)
		}
	}
	return all
}

// compare checks a random line and a random interval, and returns how many ticks they had.
func compare(t *testing.T, random *rand.Rand, zone *time.Location, around time.Time) (ticks int) {
	t.Helper()
	from, to := around.Add(-2*day), around.Add(day)
	local := around.In(zone)
	minuteText, minutes := randomField(random, 0, 59, 0, 15, 30, 45, 59)
	hourText, hours := randomField(random, 0, 23, 23, 0, 1, 2, 3)
	dayText, days := randomField(random, 1, 31, local.Day(), local.AddDate(0, 0, -1).Day())
	weekdayText, weekdays := randomField(random, 0, 7, 0, 6, 7)
	text := strings.Join([]string{minuteText, hourText, dayText, "*", weekdayText}, " ")
	onLine := scan(zone, from, to, len(hours) == 24, func(w time.Time) bool {
		day, weekday := days[w.Day()], weekdays[int(w.Weekday())] || (w.Weekday() == time.Sunday && weekdays[7])
		either := dayText[0] != '*' && weekdayText[0] != '*'
		return minutes[w.Minute()] && hours[w.Hour()] && ((day && weekday) || (either && (day || weekday)))
	})

	n, hour, minute := 1+random.IntN(2), (23+random.IntN(5))%24, 15*random.IntN(4)
	anchor := time.Date(local.Year(), local.Month(), local.Day()-9, hour, minute, 0, 0, zone)
	first := time.Date(anchor.Year(), anchor.Month(), anchor.Day(), hour, minute, 0, 0, time.UTC)
	onInterval := scan(zone, from, to, false, func(w time.Time) bool { return w.Sub(first)%(time.Duration(n)*day) == 0 })

	for _, c := range []struct {
		what string
		next Ticks
		want []time.Time
	}{
		{text, parse(t, text).In(zone), onLine},
		{fmt.Sprintf("every %d days from %s", n, anchor), Every(time.Duration(n)*day, anchor, zone), onInterval},
	} {
		// From each tick, and from times in between.
		afters := append([]time.Time{from}, c.want...)
		for range 50 {
			afters = append(afters, from.Add(time.Duration(random.Int64N(int64(to.Sub(from))))))
		}
		for _, after := range afters {
			i, _ := slices.BinarySearchFunc(c.want, after.Add(1), time.Time.Compare)
			if got := c.next(after); (i < len(c.want) && !got.Equal(c.want[i])) || (i == len(c.want) && got.Before(to)) {
				t.Fatalf("%s in %s, after %s: got %s, want the first of %v", c.what, zone, after, got, c.want[i:min(i+1, len(c.want))])
			}
		}
		ticks += len(c.want)
	}
	return ticks
}
