//go:build unix

package chaos

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

var chatCount = flag.Int("chats", 12, "how many chats stream, are stopped and are forked in a round")

const turnsEach, talkers = 3, 12

// A chat that is undone has the charge of a turn refunded if that turn is stopped. The others are forked.
type chat struct {
	ID     string
	Undone bool
}

// turn is what the workflow was told of one.
type turn struct {
	Said, Thought string
	Paid, Stopped bool
}

var (
	talk  = engine.NewWorkflow[chat, []turn]("talk")
	say   = engine.NewEffect[[]string, string]("say", persistent, engine.RepeatSafe(0), engine.Interruptible, engine.Timeout(callTimeout))
	hush  = engine.NewSignal[struct{}]("hush")
	words = engine.NewStream[string]("words")
)

// babble streams words that no other attempt has, and returns as many as it got to.
func babble(ctx context.Context) (said string, _ error) {
	for range 8 {
		word := cryptorand.Text()[:8] + " "
		if ctx.Err() != nil {
			break
		}
		if err := words.Write(ctx, word); err != nil {
			return "", err
		}
		said += word
		time.Sleep(rand.N(60 * time.Millisecond))
	}
	return said, nil //nolint:nilerr // what was said before a stop is the answer
}

func converse(w *engine.Context, c chat) (turns []turn, _ error) {
	var transcript []string
	for n := range turnsEach {
		var t turn
		answer := engine.Go(w, "answer", func(w *engine.Context) (_ struct{}, err error) {
			var undo []engine.CallOption
			if c.Undone {
				undo = append(undo, engine.CompensateOnFailure)
			}
			t.Said, _ = say.Call(w, "say", transcript, engine.FailIfUnknown(0))
			t.Thought, _ = engine.Step(w, "think", babble, persistent)
			_, err = charge.Call(w, "pay", purchase{Order: fmt.Sprint(c.ID, " ", n), What: "charge", Amount: 1}, undo...)
			t.Paid = err == nil
			return
		})
		won, err := engine.Select(w, "turn", answer.Case(), hush.For(strconv.Itoa(n)).Case(new(struct{})))
		if t.Stopped = won == 1; err == nil && t.Stopped {
			err = answer.Cancel(w)
		}
		if err == nil {
			_, err = answer.Get(w)
		}
		if err != nil && !errors.Is(err, engine.ErrCancelled) {
			return nil, err
		}
		if err := words.WriteFrom(w, "."); err != nil {
			return nil, err
		}
		turns, transcript = append(turns, t), append(transcript, t.Said)
	}
	return turns, nil
}

// follow reads a run's stream to its end, and stops some turns after a few of their words. It returns the run's turns once the stream has been checked against them.
func (c counter) follow(id string, luck *rand.Rand) (turns []turn) {
	var read []engine.Chunk[string]
	stopAfter := []int{luck.IntN(32), luck.IntN(32), luck.IntN(32)} // a turn has 16 words
	n, heard := 0, 0
	for chunk, err := range words.Read(c.ctx, c.client, id, 0) {
		if !assert.NoError(c.t, err) || !assert.EqualValues(c.t, len(read)+1, chunk.Offset, id) {
			return nil
		}
		if read, heard = append(read, chunk), heard+1; chunk.Value == "." {
			n, heard = n+1, 0
		} else if n < turnsEach && heard == stopAfter[n] {
			time.Sleep(between(luck, 0, 300*time.Millisecond))
			assert.NoError(c.t, c.insist(func(ctx context.Context) error {
				if err := hush.For(strconv.Itoa(n)).Send(ctx, c.client, id, struct{}{}); !errors.Is(err, engine.ErrConflict) {
					return err
				}
				return nil
			}))
		}
	}
	assert.NoError(c.t, c.insist(func(ctx context.Context) (err error) {
		turns, err = talk.Attach(c.client, id).Wait(ctx)
		return err
	}), id)
	assert.Equal(c.t, turnsEach, n, "%s: what its body wrote", id)
	assert.Equal(c.t, len(read), value[int](c.world, `SELECT count(*) FROM towpath.read_stream($1, 'words')`, id), id)
	c.checkStream(id, read, turns)
	return turns
}

// What stands of a stream is what the attempts that counted have written. Only an effect that succeeded after it was written off may have none.
func (c counter) checkStream(id string, read []engine.Chunk[string], turns []turn) {
	const overdueSQL = `SELECT EXISTS (SELECT FROM towpath.history WHERE run_id = $1 AND kind = 'attempt' AND name = 'say' AND status = 'succeeded' AND recorded_at > due_at)`
	stands, withdrawn := map[string]map[int]string{}, map[string]bool{}
	for _, chunk := range read {
		if stands[chunk.Step] == nil {
			stands[chunk.Step] = map[int]string{}
		}
		if stands[chunk.Step][chunk.Attempt] += chunk.Value; chunk.Void {
			delete(stands[chunk.Step], chunk.Attempt)
			withdrawn[chunk.Step] = true
			c.voids.Add(1)
		}
	}
	for n, t := range turns {
		for name, want := range map[string]string{"say": t.Said, "think": t.Thought} {
			step, got := fmt.Sprintf("answer#%d/%s", n, name), ""
			for _, text := range stands[step] {
				got += text
			}
			if got != "" || name == "think" || (!withdrawn[step] && !strings.HasSuffix(id, "-fork") && !value[bool](c.world, overdueSQL, id)) {
				assert.Equal(c.t, want, got, "%s of %s", step, id)
			}
		}
	}
}

// converseAndFork returns which of a chat's turns were paid for, by it or by its fork.
func (c counter) converseAndFork(ch chat, luck *rand.Rand) (paid [turnsEach]bool, stopped int) {
	assert.NoError(c.t, c.insist(func(ctx context.Context) error { return second(talk.Start(ctx, c.client, ch.ID, ch)) }))
	turns := c.follow(ch.ID, luck)
	if !ch.Undone {
		cut := value[int64](c.world, `SELECT (array_agg(seq ORDER BY seq))[1 + $2 % count(*)] FROM towpath.history WHERE run_id = $1 AND seq > 0`, ch.ID, luck.IntN(1000))
		assert.NoError(c.t, c.insist(func(ctx context.Context) error {
			return c.client.ForkRun(ctx, ch.ID, ch.ID+"-fork", cut, engine.CallAgain("say"))
		}))
		turns = append(turns, c.follow(ch.ID+"-fork", luck)...)
	}
	for n, t := range turns {
		if paid[n%turnsEach] = paid[n%turnsEach] || t.Paid; t.Stopped {
			stopped++
		}
	}
	return paid, stopped
}

// chatBooks holds the provider's ledger to the rules for orders. It returns what each turn has paid, and the chats for
// which the one exception came about: a frozen worker's call was applied after it had been written off.
func (w *world) chatBooks() (net map[string]int64, late map[string]bool, v *verdict) {
	w.mu.Lock()
	y := testimony{frozen: maps.Clone(w.frozen)}
	w.mu.Unlock()
	net, late, v = map[string]int64{}, map[string]bool{}, &verdict{broken: map[string][]string{}}
	for key, lines := range w.provider.books() {
		p, t := y.checkCalls(v, key, lines)
		v.require(t.onTime <= 1, ruleEvidence, "%s was applied twice: %v", key, lines)
		id, _, _ := strings.Cut(p.Order, " ")
		net[p.Order], late[id] = net[p.Order]+int64(t.onTime)*t.amount, late[id] || t.late > 0
	}
	return net, late, v
}

func TestChatsThatStreamAreStoppedAndAreForkedPayOnceAndShowEachAnswerOnce(t *testing.T) {
	t.Parallel()
	forSeeds(t, func(t *testing.T, seed uint64) {
		s, till := newSabotagedCounter(t, seed)
		var talking sync.WaitGroup
		t.Cleanup(talking.Wait)
		var next, ended, stops atomic.Int64
		paid := make([][turnsEach]bool, *chatCount)
		for range talkers {
			talking.Go(func() {
				for n := int(next.Add(1)) - 1; n < *chatCount; n = int(next.Add(1)) - 1 {
					var stopped int
					paid[n], stopped = till.converseAndFork(chat{fmt.Sprint("chat-", n), n%2 == 0}, rand.New(rand.NewPCG(seed, uint64(n))))
					stops.Add(int64(stopped))
					ended.Add(1)
				}
			})
		}
		for n := 0; n < *chatCount/2 && int(ended.Load()) < *chatCount && s.pause(400*time.Millisecond); n++ {
			s.strike()
			s.until("more chats have ended", func() bool { return int(ended.Load()) >= 2*n-talkers })
		}
		talking.Wait()
		s.lasting.Wait()

		net, late, v := s.chatBooks()
		require.Empty(t, v.broken)
		for n := range paid {
			for i, was := range paid[n] {
				if order := fmt.Sprint("chat-", n, " ", i); !late[fmt.Sprint("chat-", n)] {
					require.Equal(t, map[bool]int64{true: 1}[was], net[order], order)
				}
			}
		}
		require.Positive(t, stops.Load())
		s.mu.Lock()
		defer s.mu.Unlock()
		require.Empty(t, s.mishaps)
		t.Logf("seed %d: %d chats, %d turns stopped, %d attempts withdrawn\nfaults: %v", seed, *chatCount, stops.Load(), s.voids.Load(), s.struck)
	})
}

// newSabotagedCounter makes a world with two workers, of which one does nothing in place, and a counter. All three are behind proxies.
func newSabotagedCounter(t *testing.T, seed uint64) (*saboteur, counter) {
	t.Helper()
	w, server := newWorldOnOwnServer(t, seed)
	s := &saboteur{world: w, rand: rand.New(rand.NewPCG(seed, 1)), server: server, struck: map[string]int{}}
	for i := range 3 {
		s.proxies = append(s.proxies, pgtest.NewProxy(t, w.url))
		if i < 2 {
			s.seats = append(s.seats, w.fill(&seat{url: s.proxies[i].URL(), jobsOnly: i == 0}))
			s.seats[i].awaitWorker()
		}
	}
	till := w.counterAt(pgtest.PoolAt(t, s.proxies[2].URL(), func(c *pgxpool.Config) { c.MaxConns = senders }))
	t.Cleanup(s.lasting.Wait)
	return s, till
}
