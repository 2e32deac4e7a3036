//go:build unix

package chaos

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// saboteur strikes a world with faults, in an order that its seed decides.
type saboteur struct {
	*world

	rand    *rand.Rand
	server  *localpg.Server
	seats   []*seat
	proxies []*pgtest.Proxy // one for each seat, and then the customers'

	deck    []fault
	lasting sync.WaitGroup // faults that have yet to end
	struck  map[string]int
}

// A fault reports whether it found something to strike. Its luck is drawn for it, so
// that what it finds does not change the faults after it.
type fault struct {
	name   string
	weight int
	strike func(s *saboteur, luck *rand.Rand) bool
}

func pick[T any](luck *rand.Rand, from []T) T { return from[luck.IntN(len(from))] }

func between(luck *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(luck.Int64N(int64(most-least)))
}

var faults = []fault{
	{"SIGKILL", 5, func(s *saboteur, luck *rand.Rand) bool { return pick(luck, s.seats).end(syscall.SIGKILL) }},
	{"SIGTERM", 3, func(s *saboteur, luck *rand.Rand) bool { return pick(luck, s.seats).end(syscall.SIGTERM) }},
	{"SIGSTOP past the lease", 2, func(s *saboteur, luck *rand.Rand) bool {
		// At the longest, an attempt that it holds is written off, denied and made again.
		return s.endAfter(between(luck, s.lease+time.Second/2, s.lease+callTimeout+providerLag+2*time.Second), pick(luck, s.seats).freeze())
	}},
	{"Postgres restart", 1, func(s *saboteur, _ *rand.Rand) bool { require.NoError(s.t, s.server.Restart(s.ctx)); return true }},
	{"Postgres crash", 1, func(s *saboteur, _ *rand.Rand) bool { require.NoError(s.t, s.server.Crash(s.ctx)); return true }},
	{"terminated backends", 4, func(s *saboteur, luck *rand.Rand) bool {
		return value[bool](s.world, `
			SELECT count(pg_terminate_backend(pid)) > 0 FROM pg_stat_activity
			WHERE backend_type = 'client backend' AND pid <> pg_backend_pid() AND pid % 3 = $1`, luck.IntN(3))
	}},
	{"cut connections", 4, func(s *saboteur, luck *rand.Rand) bool { pick(luck, s.proxies).Cut(); return true }},
	{"stalled connections", 2, func(s *saboteur, luck *rand.Rand) bool {
		return s.endAfter(between(luck, 100*time.Millisecond, 2*s.lease), pick(luck, s.proxies).Stall())
	}},
	{"a transaction's commit unanswered", 4, func(s *saboteur, luck *rand.Rand) bool { return s.loseAnswer(luck, "commit\x00") }},
	// Each batch of the engine's is one statement that commits by itself. Only its writes name a status.
	{"a batch's commit unanswered", 4, func(s *saboteur, luck *rand.Rand) bool {
		return s.loseAnswer(luck, pick(luck, []string{"completed", "waiting", "running", "succeeded"}))
	}},
	providerOutage(erring), providerOutage(hanging), providerOutage(throttling),
}

func providerOutage(how outage) fault {
	return fault{"the provider's " + string(how), 1, func(s *saboteur, luck *rand.Rand) bool {
		return s.endAfter(between(luck, time.Second, 3*time.Second), s.provider.fail(how))
	}}
}

// strike deals the next fault that finds a target. They come from a shuffled deck, so a short round tries every kind.
func (s *saboteur) strike() {
	for {
		if len(s.deck) == 0 {
			s.shuffle()
		}
		f := s.deck[0]
		s.deck = s.deck[1:]
		if f.strike(s, rand.New(rand.NewPCG(s.rand.Uint64(), 0))) {
			s.struck[f.name]++
			return
		}
	}
}

func (s *saboteur) shuffle() {
	var rest []fault
	for _, f := range faults {
		rest = append(rest, slices.Repeat([]fault{f}, f.weight-1)...)
	}
	for _, cards := range [][]fault{slices.Clone(faults), rest} {
		s.rand.Shuffle(len(cards), func(i, j int) { cards[i], cards[j] = cards[j], cards[i] })
		s.deck = append(s.deck, cards...)
	}
}

func (s *saboteur) endAfter(d time.Duration, end func()) bool {
	if end != nil {
		s.lasting.Go(func() {
			s.pause(d)
			end()
		})
	}
	return end != nil
}

// loseAnswer has Postgres carry out the next request that holds a marker, and cuts its sender off unanswered.
func (s *saboteur) loseAnswer(luck *rand.Rand, marker string) bool {
	proxy := pick(luck, s.proxies)
	trap := proxy.Catch(marker)
	ctx, cancel := context.WithTimeout(s.ctx, 300*time.Millisecond)
	defer cancel()
	select {
	case <-trap.Caught():
	case <-ctx.Done():
		if proxy.Disarm(trap) {
			return false
		}
	}
	s.lasting.Go(trap.LoseAnswer)
	return true
}
