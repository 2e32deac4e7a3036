package schedules

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store/schedules/cron"
)

// The overlap and catch-up policies. Package scheduler says what they mean.
const (
	overlapSkip    = "skip"
	overlapKeepOne = "keep_one"
	overlapKeepAll = "keep_all"
	overlapAllow   = "allow"
	overlapCancel  = "cancel"

	catchUpLatest = "latest"
	catchUpAll    = "all"
	catchUpNone   = "none"
)

// MaxTicks bounds a preview, a catch-up, and the ticks that one schedule has waiting.
const MaxTicks = 10_000

// Spec is when a schedule ticks, and what it does with a tick that is late or finds a run unfinished.
type Spec struct {
	Cron          string
	Every         time.Duration
	From, Until   time.Time
	Zone          string
	Jitter        time.Duration
	Overlap       string
	CatchUp       string
	CatchUpWindow time.Duration
}

// timing is the part of a checked Spec that its ticks depend on.
func (s Spec) timing() Spec {
	return Spec{Cron: s.Cron, Every: s.Every, From: s.From, Until: s.Until, Zone: s.Zone}
}

func invalid(format string, args ...any) error { return fault.New(fault.Invalid, format, args...) }

// Check returns the spec as it is stored, so that two which mean the same are equal, and its ticks.
func (s Spec) Check() (Spec, cron.Ticks, error) {
	for _, d := range []*time.Duration{&s.Jitter, &s.CatchUpWindow} {
		*d = d.Truncate(time.Microsecond)
	}
	s.From, s.Until = s.From.Truncate(time.Microsecond).UTC(), s.Until.Truncate(time.Microsecond).UTC()
	if err := cmp.Or(checkTime("From", s.From), checkTime("Until", s.Until), s.checkPolicies()); err != nil {
		return s, nil, err
	}
	ticks, err := s.checkTiming()
	if err != nil {
		return s, nil, err
	}
	ticks = ticks.Within(s.From, s.Until)
	if ticks(time.Unix(-1, 0)).IsZero() {
		return s, nil, invalid("no tick falls between From and Until, so the schedule would never fire")
	}
	return s, ticks, nil
}

func checkTime(field string, t time.Time) error {
	if year := t.UTC().Year(); !t.IsZero() && (year < 1970 || year > 9999) {
		return invalid("%s is in the year %d: use a time in the years 1970 to 9999", field, year)
	}
	return nil
}

func (s *Spec) checkTiming() (cron.Ticks, error) {
	zone, err := cron.Zone(s.Zone)
	if err != nil {
		return nil, invalid("Zone is %.70q: %v", s.Zone, err)
	}
	s.Zone = zone.String()
	switch {
	case (s.Cron == "") == (s.Every == 0):
		return nil, invalid("give either Cron or Every")
	case s.Cron != "":
		line, err := cron.Parse(s.Cron)
		if err != nil {
			return nil, invalid("Cron is %.70q: %v", s.Cron, err)
		}
		s.Cron = line.String()
		return line.In(zone), nil
	case s.Every < time.Second:
		return nil, invalid("Every is %s: use 1s or more", s.Every)
	}
	s.Every = s.Every.Truncate(time.Microsecond)
	// A fixed Monday midnight, so that setting the schedule again cannot move its ticks.
	return cron.Every(s.Every, cmp.Or(s.From, time.Date(2001, 1, 1, 0, 0, 0, 0, zone)), zone), nil
}

func (s *Spec) checkPolicies() error {
	err := cmp.Or(
		choose("Overlap", &s.Overlap, overlapSkip, overlapKeepOne, overlapKeepAll, overlapAllow, overlapCancel),
		choose("CatchUp", &s.CatchUp, catchUpLatest, catchUpAll, catchUpNone))
	switch {
	case err != nil:
		return err
	case s.Jitter < 0:
		return invalid("Jitter is %s: use a positive time, or 0 for none", s.Jitter)
	case s.CatchUp == catchUpAll && s.CatchUpWindow <= 0:
		return invalid("CatchUpWindow is %s: say how far back CatchUp %q goes", s.CatchUpWindow, catchUpAll)
	case s.CatchUp != catchUpAll && s.CatchUpWindow != 0:
		return invalid("CatchUpWindow goes only with CatchUp %q, not %q", catchUpAll, s.CatchUp)
	}
	return nil
}

// choose spells a typed value as one of the choices, of which the first is the default.
func choose(field string, value *string, choices ...string) error {
	folded := strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(*value), "-", "_")), "_")
	folded = cmp.Or(folded, choices[0])
	if !slices.Contains(choices, folded) {
		return invalid("%s is %.40q: use one of %s", field, *value, strings.Join(choices, ", "))
	}
	*value = folded
	return nil
}

// Preview returns up to n ticks later than a time, in the spec's zone.
func Preview(spec Spec, after time.Time, n int) ([]time.Time, error) {
	spec, next, err := spec.Check()
	if err := cmp.Or(err, checkTime("the time to preview from", after)); err != nil {
		return nil, err
	}
	if n < 1 || n > MaxTicks {
		return nil, invalid("cannot preview %d ticks: ask for 1 to %d", n, MaxTicks)
	}
	zone, err := cron.Zone(spec.Zone)
	if err != nil {
		return nil, err
	}
	ticks := []time.Time{}
	for tick := next(after); !tick.IsZero() && len(ticks) < n; tick = next(tick) {
		ticks = append(ticks, tick.In(zone))
	}
	return ticks, nil
}

// between returns the ticks from one time to another, both included, but no more than limit.
func between(next cron.Ticks, from, to time.Time, limit int) (ticks []time.Time) {
	for tick := next(from.Add(-time.Nanosecond)); !tick.IsZero() && !tick.After(to) && len(ticks) < limit; tick = next(tick) {
		ticks = append(ticks, tick)
	}
	return ticks
}

// Key names a schedule.
type Key struct {
	Tenant, ID string
}

// RunID returns the id of a tick's run.
func (k Key) RunID(tick time.Time) string {
	suffix := "@" + tick.UTC().Format(time.RFC3339Nano)
	if len(k.ID)+len(suffix) > payload.MaxName {
		suffix = "~" + payload.Hash(k.ID)[:16] + suffix
	}
	return payload.Derive(k.ID, suffix)
}

// delay is a tick's share of the jitter. Every worker works out the same.
func (k Key) delay(tick time.Time, jitter time.Duration) time.Duration {
	sum := sha256.Sum256([]byte(k.Tenant + "\n" + k.RunID(tick)))
	return time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(jitter)).Truncate(time.Microsecond)
}
