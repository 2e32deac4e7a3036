//go:build unix

package chaos

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/towpath-dev/towpath/internal/dev/standin"
)

// fate is what the provider did with a call.
type fate string

const (
	answered    fate = "applied"
	replyLost   fate = "applied, with its reply lost"
	requestLost fate = "lost"
	turnedAway  fate = "turned away"
	declined    fate = "declined"
	// Denied is no call. It is the provider's word that none so far was applied.
	denied fate = "denied"
)

func (f fate) applied() bool { return f == answered || f == replyLost }

// line is one line of the provider's ledger.
type line struct {
	purchase

	Key     string
	Attempt int
	PID     int
	Breaks  int // how many there had been when its handler was called
	Fate    fate
	At      time.Time
}

func (l line) String() string {
	return fmt.Sprintf("%s attempt %d by %d: %s", l.At.Format("04:05.000"), l.Attempt, l.PID, l.Fate)
}

// provider carries out every call that reaches it, whatever its key.
type provider struct {
	seed   uint64
	lossy  bool
	outage atomic.Pointer[outage]

	mu     sync.Mutex
	ledger map[string][]line // by key
	breaks []time.Time       // when the database came back, having forgotten commits. The provider only notes that in its ledger
}

func (p *provider) noteBreak(string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.breaks = append(p.breaks, time.Now())
}

func (p *provider) breakCount() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.breaks)
}

// outage is a way in which the provider fails every call and every look-up for a while.
type outage string

const (
	erring     outage = "errors"
	hanging    outage = "hangs"
	throttling outage = "throttling"
)

// fail begins an outage, unless there is one, and returns what ends it.
func (p *provider) fail(how outage) (end func()) {
	if !p.outage.CompareAndSwap(nil, &how) {
		return nil
	}
	return func() { p.outage.Store(nil) }
}

// serveInOutage applies half of the calls that it gives no clear answer.
func (p *provider) serveInOutage(how outage, l line, w http.ResponseWriter, r *http.Request) {
	if l.Fate = turnedAway; how != throttling {
		l.Fate = []fate{replyLost, requestLost}[p.luck(l).IntN(2)]
	}
	if l.Declined && l.Fate.applied() {
		l.Fate = requestLost
	}
	if r.Method != http.MethodGet {
		p.mu.Lock()
		p.write(l)
		p.mu.Unlock()
	}
	switch how {
	case throttling:
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case hanging:
		<-r.Context().Done()
		fallthrough
	case erring:
		w.WriteHeader(http.StatusBadGateway)
	}
}

func (p *provider) luck(l line) *rand.Rand {
	h := fnv.New64()
	_, _ = fmt.Fprint(h, l.Order, l.What, l.Attempt)
	return rand.New(rand.NewPCG(p.seed, h.Sum64()))
}

// draw depends on nothing but the seed and the call, so a seed loses the same calls each time.
func (p *provider) draw(l line) fate {
	if l.Declined {
		return declined
	}
	if !p.lossy {
		return answered
	}
	return cmp.Or([20]fate{replyLost, requestLost, turnedAway}[p.luck(l).IntN(20)], answered)
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	l := line{Key: q.Get("key"), purchase: purchase{Order: q.Get("order"), What: q.Get("what"), Declined: q.Get("declined") == "true"}}
	l.Attempt, _ = strconv.Atoi(q.Get("attempt"))
	l.PID, _ = strconv.Atoi(q.Get("pid"))
	l.Amount, _ = strconv.ParseInt(q.Get("amount"), 10, 64)
	l.At, _ = time.Parse(time.RFC3339Nano, q.Get("called"))
	if how := p.outage.Load(); how != nil {
		p.serveInOutage(*how, l, w, r)
		return
	}
	if r.Method == http.MethodGet {
		if !p.lookUp(l.Key, l.Attempt) {
			w.WriteHeader(http.StatusNotFound)
		}
		return
	}
	l.Fate = p.draw(l)
	p.mu.Lock()
	p.write(l)
	p.mu.Unlock()
	switch l.Fate {
	case replyLost, requestLost:
		standin.Cut()
	case turnedAway:
		w.WriteHeader(http.StatusTooManyRequests)
	case declined:
		w.WriteHeader(http.StatusPaymentRequired)
	default:
	}
}

func (p *provider) write(l line) {
	l.Breaks, _ = slices.BinarySearchFunc(p.breaks, l.At, time.Time.Compare)
	l.At = time.Now()
	p.ledger[l.Key] = append(p.ledger[l.Key], l)
}

// lookUp reports whether a call was applied. It notes a denial, since that is evidence.
func (p *provider) lookUp(key string, attempt int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	applied := slices.ContainsFunc(p.ledger[key], func(l line) bool { return l.Fate.applied() })
	if !applied {
		p.write(line{Key: key, Attempt: attempt, Fate: denied})
	}
	return applied
}

// books returns a copy of the ledger.
func (p *provider) books() map[string][]line {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.ledger)
}
