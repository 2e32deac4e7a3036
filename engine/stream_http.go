package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/streams"
)

const (
	// Proxies close a connection that says nothing for a minute or so.
	keepAliveEvery = 15 * time.Second
	// A client that takes nothing for this long is dropped, and reconnects if it is still there.
	sendTimeout = 30 * time.Second
)

// Handler serves the stream as server-sent events. Each message is a [Chunk] as JSON, with its offset as the event's id. So
// a browser's EventSource reconnects by itself, and misses and repeats nothing. The parameter "after" gives a first offset.
// Once the run has ended and all is sent, an event named "end" follows, on which the page should close its EventSource.
// If the run's id is used again, a reconnection is refused with 409, and the later run's ids have a suffix.
// When the server shuts down, the connection is closed with no such event, and the browser goes on at another.
//
// Pick is where the host decides who may read what. It returns the run's tenant, or "" for the engine's, and its id.
// If it returns an error the answer is 403, or 404 for [ErrNotFound], and the error's text is not sent.
func (s *Stream[T]) Handler(e *Engine, pick func(*http.Request) (tenant, runID string, err error)) http.Handler {
	var servers shutdowns
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r, release := servers.cut(r)
		defer release()
		if r.Method != http.MethodGet {
			w.Header().Set("Allow", http.MethodGet)
			http.Error(w, "a stream is read with GET", http.StatusMethodNotAllowed)
			return
		}
		tenant, runID, err := pick(r)
		if err != nil {
			status := http.StatusForbidden
			if errors.Is(err, ErrNotFound) {
				status = http.StatusNotFound
			}
			http.Error(w, http.StatusText(status), status)
			return
		}
		reader, err := s.openRequest(r, e, tenant, runID)
		if status := refusalStatus(err); status != 0 {
			http.Error(w, err.Error(), status)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the chunks back
		// An EventSource gives up for good on any status but 200, so trouble that may pass only closes the connection.
		if err == nil {
			err = sendEvents(w, r, reader)
		}
		if err != nil && r.Context().Err() == nil {
			e.stores().Log.Warn("a stream's reader was cut off", zap.String("run", runID), zap.String("stream", s.name), zap.Error(err))
		}
	})
}

// shutdowns has a context for each server, which ends when that shuts down. It would otherwise wait for every reader's run to end.
type shutdowns struct{ byServer sync.Map }

func (s *shutdowns) cut(r *http.Request) (_ *http.Request, release func()) {
	server, known := r.Context().Value(http.ServerContextKey).(*http.Server)
	if !known {
		return r, func() {}
	}
	serving, shutDown := context.WithCancel(context.Background())
	if first, seen := s.byServer.LoadOrStore(server, serving); seen {
		shutDown()
		serving, _ = first.(context.Context) //nolint:fatcontext // no other type is stored
	} else {
		server.RegisterOnShutdown(shutDown)
	}
	ctx, cancel := context.WithCancel(r.Context())
	stop := context.AfterFunc(serving, cancel)
	return r.WithContext(ctx), func() { stop(); cancel() }
}

func refusalStatus(err error) int {
	switch {
	case errors.Is(err, ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, ErrConflict):
		return http.StatusConflict
	case errors.Is(err, ErrInvalid), errors.Is(err, ErrTooLarge):
		return http.StatusBadRequest
	}
	return 0
}

func (s *Stream[T]) openRequest(r *http.Request, e *Engine, tenant, runID string) (*streams.Reader, error) {
	last := strings.TrimSpace(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), "0"))
	offset, mark, marked := strings.Cut(last, "@")
	after, err := strconv.ParseInt(offset, 10, 64)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the offset is %.40q: use 0, or the id of the last event", last)
	}
	own, err := store.Enter(r.Context(), e, nil)
	switch {
	case err != nil:
		return nil, err
	case tenant != "" && tenant != own && store.OneTenant(e):
		return nil, fault.New(fault.NotFound, "run %.255q not found: this handler serves another tenant", runID)
	}
	reader, err := s.open(r.Context(), e.Tenant(cmp.Or(tenant, own)), runID, after)
	if err == nil && mark != reader.Mark && (marked || (reader.Successor && r.Header.Get("Last-Event-ID") != "")) {
		err = fault.New(fault.Conflict, "the id %q has passed to another run since that event: read its stream from 0", runID)
	}
	return reader, err
}

func sendEvents(w http.ResponseWriter, r *http.Request, reader *streams.Reader) error {
	control, events := http.NewResponseController(w), bytes.NewBufferString("retry: 500\n\n")
	var sent time.Time
	var mark string
	if reader.Successor {
		mark = "@" + reader.Mark
	}
	send := func() error {
		sent = time.Now()
		_ = control.SetWriteDeadline(sent.Add(keepAliveEvery + sendTimeout)) // a host's wrapper may not offer it
		if _, err := events.WriteTo(w); err != nil {
			return err
		}
		return control.Flush()
	}
	for page, err := range reader.Pages(r.Context()) {
		if err != nil {
			return err
		}
		for _, chunk := range page {
			data, err := json.Marshal(chunk) // which puts it on one line
			if err != nil {
				return err
			}
			fmt.Fprintf(events, "id: %d%s\ndata: %s\n\n", chunk.Offset, mark, data)
		}
		if events.Len() == 0 && time.Since(sent) < keepAliveEvery {
			continue
		}
		if events.Len() == 0 {
			events.WriteString(":\n\n")
		}
		if err := send(); err != nil {
			return err
		}
	}
	events.WriteString("event: end\ndata: {}\n\n")
	return send()
}
