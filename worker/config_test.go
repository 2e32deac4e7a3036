package worker

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/configfile"
	"github.com/towpath-dev/towpath/scheduler"
)

type partnerEntry struct {
	URL     string              `toml:"url"`
	Tenants []string            `toml:"tenants"`
	Timeout configfile.Duration `toml:"timeout"`
}

func configure(t testing.TB, file []byte, args ...string) (flags, settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "towpath.toml")
	require.NoError(t, os.WriteFile(path, file, 0o600))
	s := newSettings([]Option{
		EngineConfig{Lease: time.Hour, Queues: map[string]int{"own": 1}},
		AdapterSection("partner", func(name string, e partnerEntry) (Adapter, error) {
			return Adapter{Installations: map[string]adapters.Installation{name: {ID: e.URL}}}, nil
		}),
	})
	var f flags
	cmd := &cobra.Command{}
	f.add(cmd)
	require.NoError(t, cmd.ParseFlags(append(args, "--config", path)))
	err := f.resolve(cmd, &s)
	return f, s, err
}

const cleanConfig = `# Für alle
lease = "45s"
poll_only = true
reconcile_every = "30s"
retention = "forever"
secrets_dir = "secrets"

[queues]
effects = 8

[partner.crm]
url = "https://crm.example"

[schedules.payroll]
workflow = "payroll"
every = "2w"
from = 2030-01-04 09:00:00
until = "2031-01-31"
zone = "Europe/Paris"
input = { account = 9007199254740993 }
`

func TestAConfigFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	windows := "\uFEFF" + strings.ReplaceAll(cleanConfig, "\n", "\r\n")
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	require.NoError(t, err)
	loose := strings.NewReplacer(`lease = "45s"`, "\tLEASE=' 45 Seconds '", "true", `"TRUE"`, `"forever"`, `"For ever"`, `"2w"`, `"14 days"`,
		"2030-01-04 09:00:00", `"4 Jan 2030 9am"`, `"2031-01-31"`, "2031-01-31", "[partner", "[Partner").Replace(cleanConfig)
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)

	for _, file := range [][]byte{[]byte(cleanConfig), []byte(windows), wide, []byte(loose)} {
		f, s, err := configure(t, file)
		require.NoError(t, err)
		require.Equal(t, 45*time.Second, s.engine.Lease)
		require.True(t, s.engine.PollOnly)
		require.Equal(t, engine.Forever, s.engine.Retention)
		require.Equal(t, 30*time.Second, *s.reconcileEvery)
		require.Equal(t, map[string]int{"own": 1, "effects": 8}, s.engine.Queues)
		require.Equal(t, adapters.LocalSecrets{Dir: filepath.Join(filepath.Dir(f.config), "secrets")}, s.host.Secrets)
		require.Equal(t, "https://crm.example", s.adapters[0].Installations["crm"].ID)

		got := s.schedules[0]
		require.Equal(t, `default payroll {"account":9007199254740993}`, got.tenant+" "+got.id+" "+string(got.input))
		require.WithinDuration(t, time.Date(2030, 1, 4, 9, 0, 0, 0, paris), got.spec.From, 0)
		require.WithinDuration(t, time.Date(2031, 2, 1, 0, 0, 0, -1000, paris), got.spec.Until, 0)
		got.spec.From, got.spec.Until = time.Time{}, time.Time{}
		require.Equal(t, scheduler.Spec{Every: 14 * 24 * time.Hour, Zone: "Europe/Paris"}, got.spec)
	}
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	t.Setenv("TOWPATH_LEASE", "2s")
	t.Setenv("TOWPATH_DRAIN", "2s")
	t.Setenv("DATABASE_URL", "")
	f, s, err := configure(t, []byte("lease = '3s'\ndrain = '3s'\nretention = '3s'\ndatabase_url = 'postgres:///file'"), "--lease", "1s")
	require.NoError(t, err)
	require.Equal(t, []time.Duration{time.Second, 2 * time.Second, 3 * time.Second}, []time.Duration{s.engine.Lease, f.drain, s.engine.Retention})
	require.Equal(t, "postgres:///file", f.database.URL)
	require.Nil(t, s.reconcileEvery, "a worker with no setting leaves the schedule alone")

	t.Setenv("TOWPATH_DRAIN", "soon")
	_, _, err = configure(t, nil)
	require.ErrorContains(t, err, `$TOWPATH_DRAIN: the duration is "soon"`)
}

var badConfigs = map[string]string{
	"reconcile-every = '3s'":                  `line 1, column 1: "reconcile-every" is not a key: did you mean reconcile_every?`,
	"[partner.crm]\nurll = 'a'":               `line 2, column 1: "partner.crm.urll" is not a key: did you mean url?`,
	"[partner.crm]\nlease = '3s'":             "move it above the first [heading]",
	"[stripe.main]":                           `"stripe" is not a key: use one of`,
	"\nlease = 30":                            `line 2, column 9: the duration is "30": give a number with its unit`,
	"lease = 30s":                             "line 1, column 11: this value needs straight quotes",
	"database_url = postgres://me:hunter2@db": "line 1, column 16: this value needs straight quotes",
	"listen = “:1”":                           "needs straight quotes",
	"lease = '1s'\nLease = '2s'":              "line 2, column 9: this key is given twice",
	"lease = ['1s']":                          "is given a table or a list",
	"[lease]\na = 1":                          "is given a table or a list",
	"poll_only = 'maybe'":                     `"maybe" is neither true nor false`,
	"reconcile_every = '10ms'":                "use 1s or more, or off",
	"[queues]\na = '1'":                       "line 2, column 5: queues.a must be a whole number",
	"[partner.crm]\ntenants = 'acme'":         "must be a list in square brackets",
	"[partner]\nurl = 'a'":                    "must be a table, under a heading",
	"[partner.crm]\ntimeout = '1 fortnight'":  "line 2, column 11: the duration is",
	"[schedules.a]\nfrom = '01/02/2030'":      "line 2, column 8: the date is \"01/02/2030\": that is ambiguous: write 2030-02-01 or 2030-01-02",
	"[schedules.a]\nfrom = 'tomorrow'":        "give a fixed date",
	"[schedules.a]\ncron = '61 * * * *'":      "its minute field",
	"[schedules.a]\ncron = '@daily'":          "[schedules.a]: workflow is empty",
	"[schedules.a]\nzone = 'Mars/Olympus'":    "use an IANA name",
	"[schedules.a]\ninput = nan":              "cannot be encoded as JSON",
	"lease = '\xff'":                          "line 1, column 10 is neither UTF-8 nor UTF-16",
	strings.Repeat("#", configfile.MaxSize+1): "over the limit of 1048576 bytes",
}

func TestABadConfigFileGetsItsPlaceAndTheLikelyFix(t *testing.T) {
	t.Parallel()
	for file, want := range badConfigs {
		_, _, err := configure(t, []byte(file))
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzConfigFile(f *testing.F) {
	f.Add([]byte(cleanConfig))
	for file := range badConfigs {
		f.Add([]byte(file[:min(len(file), 100)]))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		_, clean, cleanErr := configure(t, file)
		if strings.ContainsAny(string(file), "\r\x00\uFEFF\uFFFD") {
			return
		}
		_, saved, savedErr := configure(t, []byte("\uFEFF"+strings.ReplaceAll(string(file), "\n", "\r\n")))
		require.Equal(t, cleanErr == nil, savedErr == nil, "%v; %v", cleanErr, savedErr)
		require.Equal(t, clean.engine.Queues, saved.engine.Queues)
		require.Len(t, saved.schedules, len(clean.schedules))
	})
}
