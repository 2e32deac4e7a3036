package dispatch

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// fullClient returns a client whose 56 slots in place are all taken, and what frees each.
func fullClient(t *testing.T) (c *Client, frees []func()) {
	t.Helper()
	c = &Client{slots: map[string]*slots{"q": newSlots(64)}, byName: map[Name]int{}}
	c.AllowInPlace("q")
	for i := 0; ; i++ {
		free, ok := c.TakeSlot("q", "work", Name{ID: strconv.Itoa(i)})
		if !ok {
			require.Len(t, frees, 56)
			return c, frees
		}
		frees = append(frees, free)
	}
}

// starter begins to wait for a slot. Its channel then says whether it got one.
func starter(ctx context.Context, c *Client) <-chan bool {
	got := make(chan bool, 1)
	go func() {
		_, ok := c.AwaitSlot(ctx, "q", "work", Name{ID: "late"})
		got <- ok
	}()
	synctest.Wait()
	return got
}

func TestStartsThatWaitGetFreedSlotsInTurnOrGiveUp(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c, frees := fullClient(t)
		leaving, leave := context.WithCancel(t.Context())
		gone, first, second := starter(leaving, c), starter(t.Context(), c), starter(t.Context(), c)
		leave()
		require.False(t, <-gone)

		frees[0]()
		_, overtook := c.TakeSlot("q", "work", Name{ID: "other"})
		require.False(t, overtook)
		require.True(t, <-first)
		began := time.Now()
		require.False(t, <-second)
		require.Equal(t, startPatience, time.Since(began))

		frees[1]()
		_, ok := c.TakeSlot("q", "work", Name{ID: "other"})
		require.True(t, ok, "a slot was promised to a start that had gone")
	})
}

func TestAStartDoesNotWaitForSlowWorkNorBehindManyOthers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c, _ := fullClient(t)
		for range 56 / 4 {
			require.Empty(t, starter(t.Context(), c))
		}
		require.Len(t, starter(t.Context(), c), 1)

		time.Sleep(2 * startPatience)
		require.Len(t, starter(t.Context(), c), 1)
	})
}
