// Package notify carries hints between goroutines and processes: a queue has
// work, a run has finished. A hint can be lost, so whoever waits for one also polls.
//
// NOTIFY takes a cluster-wide lock while its transaction commits. So hints are
// sent after the commit that they speak of, many to a statement.
package notify

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/pg"
)

const (
	// Hints that follow a NOTIFY closely are gathered into the next. The more jobs and topics it spoke of, the longer
	// that is held back: a busy worker then fetches many at once, and they share each commit from there on.
	pausePerHint = time.Millisecond
	longestPause = 20 * time.Millisecond
	// Postgres refuses a payload of 8,000 bytes.
	maxPayload = 7000

	// River listens here for new jobs.
	fetchTopic = "river_insert"
)

// Bus sends and receives the hints of one schema.
type Bus struct {
	db       *pg.DB
	log      *zap.Logger
	pollOnly atomic.Bool
	id       string // lets the listener pass over this bus's own hints

	ctx  context.Context
	stop context.CancelFunc
	wg   sync.WaitGroup

	mu          sync.Mutex
	queues      map[string]struct{} // to be sent
	topics      map[string]struct{} // to be sent
	jobs        int                 // that the queues to be sent have gained
	sending     bool
	subscribers map[string]map[*Subscription]struct{}
	listening   bool
}

// New returns a Bus. With pollOnly it sends, but listens to this process alone.
// It does the same once it finds that a pooler shares its sessions.
func New(db *pg.DB, log *zap.Logger, pollOnly bool) *Bus {
	b := &Bus{
		db: db, log: log, id: rand.Text(),
		queues: map[string]struct{}{}, topics: map[string]struct{}{},
		subscribers: map[string]map[*Subscription]struct{}{},
	}
	b.pollOnly.Store(pollOnly)
	b.ctx, b.stop = context.WithCancel(context.Background())
	return b
}

// Close sends what is still waiting and closes the listener's connection.
func (b *Bus) Close() {
	b.mu.Lock()
	b.stop()
	b.mu.Unlock()
	b.wg.Wait()
}

// Fetch tells every River client that a queue has gained a job.
func (b *Bus) Fetch(queue string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.jobs++
	b.post(b.queues, queue)
}

// Publish tells a topic's subscribers in every process. A topic holds no space.
func (b *Bus) Publish(topic string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.deliver(topic)
	b.post(b.topics, topic)
}

// PublishSoon is Publish for a hint that other processes seldom wait for. They get it with the next NOTIFY, or after the longest pause.
func (b *Bus) PublishSoon(topic string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.deliver(topic)
	if len(b.topics) == 0 && !b.sending {
		time.AfterFunc(longestPause, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.flush()
		})
	}
	b.topics[topic] = struct{}{}
}

func (b *Bus) post(outbox map[string]struct{}, hint string) {
	if b.ctx.Err() != nil {
		return
	}
	outbox[hint] = struct{}{}
	b.flush()
}

func (b *Bus) flush() {
	if !b.sending && b.ctx.Err() == nil {
		b.sending = true
		b.wg.Go(b.send)
	}
}

func (b *Bus) send() {
	for {
		channels, payloads, hints := b.takeOutbox()
		if len(channels) == 0 {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		_, err := b.db.Pool.Exec(ctx, `SELECT pg_notify(c, p) FROM unnest($1::text[], $2::text[]) AS hint(c, p)`, channels, payloads)
		cancel()
		if err != nil {
			b.log.Debug("could not notify; polling will find the work", zap.Error(err))
			b.db.NoteFailure("NOTIFY", err)
		}
		time.Sleep(min(time.Duration(max(hints, 1))*pausePerHint, longestPause))
	}
}

func (b *Bus) takeOutbox() (channels, payloads []string, hints int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for queue := range b.queues {
		channels = append(channels, string(b.db.Schema)+"."+fetchTopic)
		payloads = append(payloads, `{"queue":"`+queue+`"}`)
	}
	channel, news := b.Notification(slices.Collect(maps.Keys(b.topics)))
	for _, payload := range news {
		channels, payloads = append(channels, channel), append(payloads, payload)
	}
	hints, b.jobs, b.sending = max(b.jobs, len(b.topics)), 0, len(channels) > 0
	clear(b.queues)
	clear(b.topics)
	return channels, payloads, hints
}

// Notification returns what to NOTIFY so that other processes hear of some topics. A caller that sends it calls Deliver after its commit.
func (b *Bus) Notification(topics []string) (channel string, payloads []string) {
	payload := []byte(b.id)
	for i, topic := range topics {
		payload = append(append(payload, ' '), topic...)
		if i == len(topics)-1 || len(payload) > maxPayload {
			payloads, payload = append(payloads, string(payload)), payload[:len(b.id)]
		}
	}
	return b.channel(), payloads
}

// Deliver tells the subscribers in this process alone.
func (b *Bus) Deliver(topics []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, topic := range topics {
		b.deliver(topic)
	}
}

func (b *Bus) channel() string { return string(b.db.Schema) + ".news" }
