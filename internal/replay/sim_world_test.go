package replay_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/replay"
)

// This file is the simulator's workers and its clock. Only one goroutine moves at a time: each
// stops at yield, and the world chooses from its seed which goes on. So a seed fixes a whole history.

var (
	epoch  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	silent = zap.NewNop()
)

// weather is how a history's workers behave.
type weather struct {
	// rough workers crash, are replaced, hear news late, and are slow while time passes.
	rough bool
	// keep is the chance, in percent, that a parked activation stays in memory.
	keep int
	// No worker is up from the first moment after awayFrom at which none is busy, until awayUntil.
	awayFrom, awayUntil time.Duration
}

type world struct {
	weather

	random *rand.Rand
	now    time.Time
	agenda []appointment // by time

	deployment *deployment // if the program is to change

	forkAt    time.Duration      // 0 is never
	followers map[string]*simRun // by topic
	tally     map[string]int

	ops      map[string]*op
	runs     []*simRun
	effects  []*simEffect
	messages []*message
	events   map[replay.Event]replay.Found
	watches  []watch
	hosts    []*host

	begun         map[string]bool // the places that the code has come to
	leftAt        time.Time       // when the workers went away
	begunWhenLeft []string

	made     map[string]bool
	sighted  map[string]sighting // by place, in all runs
	verbose  bool
	story    []string
	problem  string
	thorough bool // replay every prefix of each journal

	mu      sync.Mutex // for what goroutines touch on their way to yield
	stopped []stop
	moving  stop
	credit  int // how many more times the moving goroutine goes through yield without stopping
}

type appointment struct {
	at time.Time
	do func()
}

// stop is a goroutine that waits at yield.
type stop struct {
	host  *host
	who   string
	leave chan struct{}
}

func (w *world) at(when time.Time, do func()) {
	i, _ := slices.BinarySearchFunc(w.agenda, when, func(a appointment, t time.Time) int { return cmp.Or(a.at.Compare(t), -1) })
	w.agenda = slices.Insert(w.agenda, i, appointment{when, do})
}

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

func (w *world) log(format string, args ...any) {
	if w.verbose {
		w.story = append(w.story, fmt.Sprintf("%14v  ", w.now.Sub(epoch))+fmt.Sprintf(format, args...))
	}
}

func (w *world) fail(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.problem == "" {
		w.problem = fmt.Sprintf(format, args...)
	}
}

// play runs a program to its end, or to the first thing that is wrong.
func (w *world) play(p program, seed uint64) {
	w.random, w.now = rand.New(rand.NewPCG(seed, 1)), epoch
	w.ops, w.events, w.made, w.sighted = map[string]*op{}, map[replay.Event]replay.Found{}, map[string]bool{}, map[string]sighting{}
	w.begun, w.followers, w.tally = map[string]bool{}, map[string]*simRun{}, map[string]int{}
	root := w.startRun("", nil, p.generations)
	for _, ops := range p.generations {
		w.planArrivals("", "", ops)
	}
	if p.timeout != 0 {
		root.Deadline = epoch.Add(p.timeout)
	}
	if p.cancelAt != 0 {
		w.at(epoch.Add(p.cancelAt), func() { root.wake(replay.TopicCancel) })
	}
	if w.forkAt != 0 {
		w.at(epoch.Add(w.forkAt), func() { w.fork(root) })
	}
	if w.deployment != nil {
		w.at(epoch.Add(w.deployment.at), w.deploy)
	}
	if w.awayUntil != 0 {
		w.at(epoch.Add(w.awayFrom), func() {})
		w.at(epoch.Add(w.awayUntil), func() {})
	}
	defer func() {
		for _, h := range w.hosts {
			w.kill(h)
		}
		synctest.Wait()
	}()

	w.runToRest()
	if w.deployed() {
		return // some runs are blocked, and others wait for those
	}
	// What is left waits for something that never comes.
	for i := 0; i < len(w.runs); i++ { //nolint:intrange // a fork may start more
		if r := w.runs[i]; r.exit == nil && w.problem == "" {
			w.checkRest(r)
			r.wake(replay.TopicCancel)
			w.runToRest()
		}
	}
	for _, r := range w.runs {
		if r.exit == nil {
			w.fail("run %q never ends, though it was cancelled", r.ID)
		}
	}
}

func (w *world) runToRest() {
	for moves := 0; w.problem == ""; moves++ {
		synctest.Wait()
		switch busy := len(w.stopped) > 0; {
		case moves > 100_000:
			w.fail("the history goes on for ever")
		case w.rough && w.chance(4) && w.disturb():
		case busy && (!w.rough || w.chance(80)):
			w.moveOne(w.stopped)
		case w.supervise():
		case busy:
			w.moveOne(w.stopped)
		case !w.passTime():
			return
		}
	}
}

func (h *host) yield(who string) {
	w := h.w
	w.mu.Lock()
	if h.dead {
		w.mu.Unlock()
		return
	}
	if w.credit > 0 && w.moving.host == h && w.moving.who == who {
		w.credit--
		w.mu.Unlock()
		return
	}
	s := stop{h, who, make(chan struct{})}
	w.stopped = append(w.stopped, s)
	w.mu.Unlock()
	<-s.leave
}

// moveOne lets one of some stopped goroutines go on.
func (w *world) moveOne(among []stop) {
	slices.SortFunc(among, func(a, b stop) int { return cmp.Or(cmp.Compare(a.host.id, b.host.id), cmp.Compare(a.who, b.who)) })
	s := among[w.random.IntN(len(among))]
	w.stopped = slices.DeleteFunc(w.stopped, func(other stop) bool { return other.leave == s.leave })
	w.moving, w.credit = s, w.random.IntN(12)
	close(s.leave)
	synctest.Wait()
	w.credit = 0
}

// passTime goes on to the next thing that is to happen, and reports whether there was one.
func (w *world) passTime() bool {
	var next time.Time
	consider := func(t time.Time) {
		if t.After(w.now) && (next.IsZero() || t.Before(next)) {
			next = t
		}
	}
	for _, r := range w.runs {
		if r.exit == nil {
			consider(r.due)
		}
	}
	if len(w.agenda) > 0 && (next.IsZero() || !w.agenda[0].at.After(next)) {
		a := w.agenda[0]
		w.now, w.agenda = a.at, w.agenda[1:]
		a.do()
		return true
	}
	if !next.IsZero() {
		w.now = next
	}
	return !next.IsZero()
}

// disturb does something unwelcome to a running run, and reports whether it did.
func (w *world) disturb() bool {
	r := w.runs[w.random.IntN(len(w.runs))]
	switch dice := w.random.IntN(10); {
	case r.host == nil:
		return false
	case dice < 3:
		w.log("the worker of %q crashes", r.ID)
		w.kill(r.host)
		r.host, r.parked, r.due = nil, false, w.now
	case dice < 4:
		w.log("the worker of %q drains", r.ID)
		r.host.a.Drain()
	default:
		return w.passTime()
	}
	return true
}

func (w *world) kill(h *host) {
	if h == nil || h.dead {
		return
	}
	synctest.Wait()
	h.dead = true
	h.a.End(replay.Exit{})
	h.a.Close()
	var own []stop
	w.mu.Lock()
	w.stopped = slices.DeleteFunc(w.stopped, func(s stop) bool {
		if s.host == h {
			own = append(own, s)
		}
		return s.host == h
	})
	w.mu.Unlock()
	for _, s := range own {
		close(s.leave)
	}
	synctest.Wait()
}

func (w *world) startRun(id string, parent *simRun, generations [][]*op) *simRun {
	r := &simRun{
		Run: replay.Run{ID: id, Workflow: "simulated", Generation: 1, Attached: parent != nil, CreatedAt: w.now, ScheduledAt: w.now},
		ref: int64(len(w.runs) + 1), within: id, generations: generations, parent: parent, due: w.now, seen: map[string]sighting{},
	}
	if parent != nil {
		r.due = r.due.Add(time.Millisecond + stagger(id+id+id)) // so that two children never end at the same instant
	}
	w.runs = append(w.runs, r)
	return r
}

func (w *world) runByID(id string) *simRun {
	if i := slices.IndexFunc(w.runs, func(r *simRun) bool { return r.ID == id }); i >= 0 {
		return w.runs[i]
	}
	return nil
}

func (w *world) away() bool {
	if w.awayUntil == 0 || w.now.Before(epoch.Add(w.awayFrom)) || !w.now.Before(epoch.Add(w.awayUntil)) {
		return false
	}
	if w.leftAt.IsZero() && !slices.ContainsFunc(w.runs, func(r *simRun) bool { return r.host != nil || r.wanted(w.now) }) {
		w.leftAt, w.begunWhenLeft = w.now, slices.Sorted(maps.Keys(w.begun))
		w.log("the workers go away")
	}
	return !w.leftAt.IsZero()
}

func (r *simRun) wanted(now time.Time) bool {
	return r.exit == nil && (len(r.news) > 0 || (!r.due.IsZero() && !r.due.After(now)))
}

func (r *simRun) takeNews() (topics []string) {
	topics, r.news = r.news, nil
	r.Cancelled = r.Cancelled || slices.Contains(topics, replay.TopicCancel)
	return topics
}

// supervise does what a worker would for one run, and reports whether any needed that.
func (w *world) supervise() bool {
	if w.away() {
		return false
	}
	for _, r := range w.runs {
		if r.host == nil {
			if r.wanted(w.now) {
				w.claim(r)
				return true
			}
			continue
		}
		state := r.host.a.State()
		r.due = state.Due
		r.sealed = slices.DeleteFunc(slices.Clone(r.sealed), func(m replay.Mailbox) bool { return slices.Contains(state.Unseal, m.Topic()) })
		switch {
		case state.Exit != nil:
			w.finish(r, state.Exit)
		case r.wanted(w.now):
			r.host.a.Deliver(r.takeNews())
		case state.Idle:
			w.park(r)
		default:
			continue
		}
		return true
	}
	return false
}

func (w *world) claim(r *simRun) {
	topics, worker := r.takeNews(), 0
	r.claims++
	if w.rough {
		worker = w.random.IntN(len(r.kept))
	}
	h := r.kept[worker]
	r.kept[worker] = nil
	if h != nil && h.a.Run.Generation == r.Generation {
		wake := replay.Wake{Cancelled: r.Cancelled, Topics: topics, Parked: r.parked, Disturbed: h.claim != r.claims-1 || !r.parked}
		wake.Missed = r.journal(int64(len(r.rows)), h.a.LastSeq())
		if h.a.Resume(wake) {
			w.log("%q resumes in memory, having missed %d rows", r.ID, len(wake.Missed))
			r.host, h.claim = h, r.claims
			return
		}
	}
	w.kill(h)
	w.log("%q is replayed", r.ID)
	r.host = w.activate(r, false)
}

func (w *world) activate(r *simRun, audit bool) *host {
	h := &host{w: w, run: r, id: len(w.hosts), claim: r.claims, began: len(r.rows), audit: audit}
	w.hosts = append(w.hosts, h)
	cfg := w.config(r, func(place string, o *op, outcome string) { w.see(h, place, o, outcome) })
	cfg.Host, cfg.Yield, cfg.Parked, cfg.Untouched = h, h.yield, r.parked, r.claims == 1 && !audit
	h.a = replay.New(cfg, r.journal(int64(len(r.rows)), 0))
	h.a.Begin()
	return h
}

func (w *world) config(r *simRun, see func(place string, o *op, outcome string)) replay.Config {
	c := &code{w: w, run: r, see: see, newCalls: map[*replay.Branch]string{}, newOps: map[*replay.Branch]*op{}}
	return replay.Config{Run: r.Run, Workflow: c.workflow(), Log: silent, MaxJournal: 10_000, MaxPayload: 1 << 20}
}

func (w *world) park(r *simRun) {
	h := r.host
	r.host, r.parked = nil, true
	if w.rough && w.chance(15) {
		w.checkRest(r)
	}
	if h.a.Size().Draining || !w.chance(w.keep) {
		w.kill(h)
		return
	}
	worker := 0
	if w.rough {
		worker = w.random.IntN(len(r.kept))
	}
	w.kill(r.kept[worker])
	r.kept[worker] = h
}

func (w *world) finish(r *simRun, exit *replay.Exit) {
	w.kill(r.host)
	r.host, r.parked, r.due = nil, false, w.now
	if exit.Ending == replay.RunBlocked && w.deployed() {
		w.log("%q blocks: %s", r.ID, exit.Error)
		r.exit, w.deployment.blocked[r] = exit, string(exit.Error)
		return
	}
	if exit.Ending == replay.RunBlocked && r.source != nil && bytes.Contains(exit.Error, []byte("has undone since")) {
		r.exit = exit
		return
	}
	switch exit.Ending {
	case replay.RunReleased:
	case replay.RunContinued:
		w.checkReplays(r)
		w.log("%q continues as new", r.ID)
		r.Generation++
		r.JournalFrom, r.rows, r.sealed, r.seen, r.takenBack = exit.LastSeq, nil, nil, map[string]sighting{}, 0
	case replay.RunBlocked, replay.HostFailed:
		w.fail("run %q cannot go on: %s %v", r.ID, exit.Error, exit.Err)
	default:
		w.log("%q ends with %s %s", r.ID, exit.Output, exit.Error)
		w.checkEnd(r, exit)
		r.exit, r.endAt = exit, w.now
		w.wakeFollowers(replay.KindChild, r.ref)
		if r.parent != nil {
			r.parent.wake(replay.Topic(replay.KindChild, r.ref))
		}
	}
}
