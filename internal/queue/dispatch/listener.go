package dispatch

import (
	"context"

	"github.com/riverqueue/river/riverdriver"

	"github.com/towpath-dev/towpath/internal/queue/notify"
)

// listener tells River of this process's own jobs at once, and spares it their echo from the server.
type listener struct {
	riverdriver.Listener

	bus *notify.Bus
	// The wait on the connection outlives a call that had news from this process. It does not
	// outlive River's loop, which ends only on an error, and an error comes only from that wait.
	waiting chan heard
}

type heard struct {
	notification *riverdriver.Notification
	err          error
}

func (l *listener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	for {
		if l.waiting == nil {
			waiting := make(chan heard, 1)
			l.waiting = waiting
			go func() {
				n, err := l.Listener.WaitForNotification(ctx)
				waiting <- heard{n, err}
			}()
		}
		select {
		case payload := <-l.bus.OwnFetches():
			return &riverdriver.Notification{Topic: notify.FetchTopic, Payload: payload}, nil
		case h := <-l.waiting:
			if l.waiting = nil; h.err != nil || !l.bus.IsOwnFetch(h.notification.Payload) {
				return h.notification, h.err
			}
		}
	}
}
