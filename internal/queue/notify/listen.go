package notify

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/pg"
)

// The listener checks this often that it is still wanted and still connected.
const listenerCheck = 5 * time.Second

// Subscription receives on C after each hint on its topic. Hints coalesce.
type Subscription struct {
	C chan struct{}

	bus   *Bus
	topic string
}

// Subscribe starts receiving a topic's hints. The first subscriber opens the
// listener's connection, which closes again some seconds after the last has left.
func (b *Bus) Subscribe(topic string) *Subscription {
	return b.subscribe(topic, make(chan struct{}, 1))
}

func (b *Bus) subscribe(topic string, c chan struct{}) *Subscription {
	s := &Subscription{C: c, bus: b, topic: topic}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.subscribers[topic] == nil {
		b.subscribers[topic] = map[*Subscription]struct{}{}
	}
	b.subscribers[topic][s] = struct{}{}
	if !b.listening && !b.pollOnly.Load() && b.ctx.Err() == nil {
		b.listening = true
		b.wg.Go(b.keepListening)
	}
	return s
}

// Close ends the subscription.
func (s *Subscription) Close() {
	b := s.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.subscribers[s.topic], s)
	if len(b.subscribers[s.topic]) == 0 {
		delete(b.subscribers, s.topic)
	}
}

// Await calls look until it reports that it is done: at once, after each hint
// on the topic, and on a poll.
func (b *Bus) Await(ctx context.Context, topic string, look func() (done bool, err error)) error {
	return b.AwaitAny(ctx, []string{topic}, look)
}

// AwaitAny is Await for several topics.
func (b *Bus) AwaitAny(ctx context.Context, topics []string, look func() (done bool, err error)) error {
	hints := make(chan struct{}, 1)
	for _, topic := range topics {
		defer b.subscribe(topic, hints).Close()
	}
	for {
		if done, err := look(); done || err != nil {
			return err
		}
		every := time.Second
		if b.pollOnly.Load() {
			every = 100 * time.Millisecond
		}
		// All waiters poll at the same instants, so that their look-ups share a batch.
		poll := time.NewTimer(every - time.Duration(time.Now().UnixNano())%every)
		select {
		case <-ctx.Done():
			poll.Stop()
			return ctx.Err()
		case <-hints:
			poll.Stop()
		case <-poll.C:
		}
	}
}

func (b *Bus) deliver(topic string) {
	for s := range b.subscribers[topic] {
		select {
		case s.C <- struct{}{}:
		default:
		}
	}
}

func (b *Bus) wakeAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for topic := range b.subscribers {
		b.deliver(topic)
	}
}

// wanted reports whether the listener should go on, and marks it gone if not.
func (b *Bus) wanted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listening = len(b.subscribers) > 0 && b.ctx.Err() == nil
	return b.listening
}

func (b *Bus) keepListening() {
	for retry := 6; ; retry++ {
		err := b.listen(func() { retry = 6 })
		if err == nil || !b.wanted() {
			return
		}
		b.log.Debug("not listening; polling until the connection is back", zap.Error(err))
		b.db.NoteFailure("LISTEN", err)
		_ = pg.Pause(b.ctx, retry, 2*time.Second)
	}
}

// listen delivers hints until the connection fails or, returning nil, nobody wants them or none can be heard.
func (b *Bus) listen(connected func()) error {
	ctx, cancel := context.WithTimeout(b.ctx, listenerCheck)
	defer cancel()
	pooler, err := b.db.Pooler(ctx)
	if err != nil {
		return err
	}
	if pooler.SharesSessions {
		b.pollOnly.Store(true)
		b.wakeAll() // to poll at the faster pace
		return nil
	}
	conn, err := b.db.Dial(ctx, "listener")
	if err != nil {
		return err
	}
	defer pg.HangUp(conn)
	if _, err := conn.Exec(ctx, "LISTEN "+pgx.Identifier{b.channel()}.Sanitize()); err != nil {
		return err
	}
	connected()
	b.wakeAll() // anything may have happened while nobody was listening

	for {
		if err := b.receive(conn); err != nil {
			return err
		}
		if !b.wanted() {
			return nil
		}
	}
}

// receive delivers hints for one check interval, and then tests the connection.
func (b *Bus) receive(conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(b.ctx, listenerCheck)
	defer cancel()
	for {
		n, err := conn.WaitForNotification(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			ctx, cancel := context.WithTimeout(b.ctx, listenerCheck)
			defer cancel()
			return conn.Ping(ctx)
		}
		if err != nil {
			return err
		}
		if sender, topics, _ := strings.Cut(n.Payload, " "); sender != b.id {
			b.Deliver(strings.Fields(topics))
		}
	}
}
