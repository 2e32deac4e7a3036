//go:build unix

package chaos

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
)

var letterCount = flag.Int("letters", 320, "how many values are sent with OrStart in a round")

const (
	addressees = 20
	senders    = 16
)

// letter is the Nth of a sender.
type letter struct{ Sender, N int }

var (
	reader = engine.NewWorkflow[int, []letter]("reader")
	post   = engine.NewSignal[letter]("post")
)

// read takes a few letters and ends, whatever else has come. Its input says how.
func read(w *engine.Context, manner int) (letters []letter, err error) {
	switch manner {
	case 0:
		first, err := post.Receive(w)
		return []letter{first}, err
	case 1:
		return post.Collect(w, engine.Batch{Quiet: 30 * time.Millisecond, Max: 10})
	}
	for {
		next, err := post.Receive(w, engine.Timeout(0))
		if errors.Is(err, engine.ErrTimeout) {
			return letters, nil
		}
		if err != nil {
			return nil, err
		}
		letters = append(letters, next)
	}
}

// mail sends a letter until it is acknowledged. Half of the senders use SQL, and leave their transactions open for a while.
func (c counter) mail(l letter, luck *rand.Rand) error {
	id, manner, key := fmt.Sprint("reader-", luck.IntN(addressees)), luck.IntN(3), fmt.Sprint(l)
	open := between(luck, 0, 40*time.Millisecond)
	return c.insist(func(ctx context.Context) error {
		if l.Sender%2 == 0 {
			return post.Send(ctx, c.client, id, l, reader.OrStart(manner), engine.DuplicateKey(key))
		}
		return pgx.BeginFunc(ctx, c.pool, func(tx pgx.Tx) error {
			defer time.Sleep(open)
			return second(tx.Exec(ctx, `SELECT towpath.send_or_start($1, 'post', $2::json, 'reader', $3::json, duplicate_key => $4)`,
				id, l, strconv.Itoa(manner), key))
		})
	})
}

func TestValuesSentWithOrStartAreReceivedOnceAndInOrder(t *testing.T) {
	t.Parallel()
	forSeeds(t, func(t *testing.T, seed uint64) {
		s, till := newSabotagedCounter(t, seed)
		w := s.world
		var sending sync.WaitGroup
		t.Cleanup(sending.Wait)
		var sent atomic.Int64
		each := *letterCount / senders
		for sender := range senders {
			luck := rand.New(rand.NewPCG(seed, s.rand.Uint64()))
			sending.Go(func() {
				for n := range each {
					assert.NoError(t, till.mail(letter{sender, n}, luck))
					sent.Add(1)
				}
			})
		}
		for next := 50; next < each*senders; next += 100 {
			w.until("more letters are sent", func() bool { return int(sent.Load()) >= next })
			s.strike()
		}
		sending.Wait()
		s.lasting.Wait()
		w.drain(0, func() int {
			return value[int](w, `SELECT (SELECT count(*) FROM towpath.signal WHERE consumed_at IS NULL) + (`+unfinishedSQL+`)`)
		})

		type readings struct {
			ID      string
			Letters []letter
		}
		type line struct {
			id     string
			sender int
		}
		runs := rows[readings](w, `SELECT coalesce(first_id, id), output FROM towpath.run ORDER BY pk`)
		received, after := map[letter]bool{}, map[line]int{}
		for _, run := range runs {
			for _, l := range run.Letters {
				require.False(t, received[l], "%v was received twice", l)
				require.GreaterOrEqual(t, l.N, after[line{run.ID, l.Sender}], "%s got %v out of order", run.ID, l)
				received[l], after[line{run.ID, l.Sender}] = true, l.N+1
			}
		}
		require.Equal(t, each*senders, len(received)) //nolint:testifylint // Len would print them all
		require.Greater(t, len(runs), 2*addressees, "the runs did not keep finishing")
		w.mu.Lock()
		defer w.mu.Unlock()
		require.Empty(t, w.mishaps)
		t.Logf("seed %d: %d values were read by %d runs\nfaults: %v", seed, len(received), len(runs), s.struck)
	})
}
