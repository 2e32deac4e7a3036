package notify_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/notify"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// twoBuses returns the buses of two processes. The second connects through the proxy.
func twoBuses(t *testing.T) (from, to *notify.Bus, proxy *pgtest.Proxy) {
	t.Helper()
	schema, proxy := pg.Schema(strings.ToLower(rand.Text())), pgtest.NewProxy(t, pgtest.URL())
	from = notify.New(pg.New(pgtest.Pool(t), schema, time.Minute), zap.NewNop(), false)
	to = notify.New(pg.New(proxy.Pool(t), schema, time.Minute), zap.NewNop(), false)
	t.Cleanup(from.Close)
	t.Cleanup(to.Close)
	return from, to, proxy
}

func awaitHint(t *testing.T, s *notify.Subscription) {
	t.Helper()
	select {
	case <-s.C:
	case <-time.After(time.Minute):
		t.Fatal("no hint came")
	}
}

func TestBurstOfHintsReachesAnotherProcessAndOnlyItsTopics(t *testing.T) {
	t.Parallel()
	from, to, _ := twoBuses(t)
	awaitHint(t, to.Subscribe("connected"))
	silent, topics := to.Subscribe("silent"), map[string]*notify.Subscription{}
	for i := range 500 { // several times what one NOTIFY holds
		topic := fmt.Sprintf("%0100d", i)
		topics[topic] = to.Subscribe(topic)
	}
	// A hint may be lost, as when the sender's first connection is slow, so the burst is repeated.
	require.Eventually(t, func() bool {
		for topic, s := range topics {
			if len(s.C) > 0 {
				delete(topics, topic)
			} else {
				from.Publish(topic)
			}
		}
		return len(topics) == 0
	}, time.Minute, 50*time.Millisecond)
	require.Empty(t, silent.C)
}

func TestListenerThatReconnectsTellsEveryoneToLook(t *testing.T) {
	t.Parallel()
	_, to, proxy := twoBuses(t)
	s := to.Subscribe("topic")
	awaitHint(t, s)
	proxy.Cut()
	awaitHint(t, s)
}
