package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/listing"
)

// EventInfo is an event that has been emitted.
type EventInfo struct {
	Tenant    string          `json:"tenant"`
	Event     string          `json:"event"`
	Key       string          `json:"key"`
	Value     json.RawMessage `json:"value,omitempty"` // not in lists
	EmittedAt time.Time       `json:"emitted_at"`
	// Delivered means that a worker has woken the runs that awaited it.
	Delivered bool `json:"delivered"`

	pk int64
}

// EventFilter selects events, as engine.RunFilter does runs.
type EventFilter struct {
	Event         string
	KeyPrefix     string
	EmittedAfter  time.Time
	EmittedBefore time.Time

	Limit  int
	Cursor string
}

const eventColumns = `pk, tenant, name, key, emitted_at, due_at IS NULL`

func (v *EventInfo) fields() []any {
	return []any{&v.pk, &v.Tenant, &v.Event, &v.Key, pg.Time(&v.EmittedAt), &v.Delivered}
}

var eventsSQL = `SELECT ` + eventColumns + ` FROM towpath.event WHERE pk = ANY (ARRAY(` + listing.EventPage + `)) ORDER BY emitted_at DESC, pk DESC`

// Events returns a page of the tenant's events, newest first, and the cursor of the next page if there is one.
func Events(ctx context.Context, e *engine.Engine, f EventFilter) (page []EventInfo, next string, err error) {
	p, err := listing.NewPager(f.Limit, f.Cursor, f.Event, f.KeyPrefix)
	if err != nil {
		return nil, "", err
	}
	filter := listing.Filter{
		Name: f.Event, IDPrefix: f.KeyPrefix, CreatedAfter: f.EmittedAfter, CreatedBefore: f.EmittedBefore,
		Before: p.Before, BeforeAt: p.BeforeAt, Limit: p.Limit + 1,
	}
	if filter.Tenant, err = store.Enter(ctx, e, nil); err != nil {
		return nil, "", err
	}
	page, err = collect(ctx, reader(e), eventsSQL, listing.Args(filter, []string{}), (*EventInfo).fields)
	page, next = listing.Cut(p, page, func(v EventInfo) (int64, time.Time) { return v.pk, v.EmittedAt })
	return page, next, err
}

// Event returns an event with its value. If it has not been emitted, the error says how many runs await it.
func Event(ctx context.Context, e *engine.Engine, name, key string) (v EventInfo, err error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err := errors.Join(err, payload.CheckName("the name of an event", name), payload.CheckName("the key of an event", key)); err != nil {
		return v, err
	}
	const which = ` WHERE tenant = $1 AND name = $2 AND key = $3`
	args := []any{tenant, name, key}
	found, err := pg.One(ctx, reader(e), `SELECT `+eventColumns+`, payload::text FROM towpath.event`+which, args, append(v.fields(), (*[]byte)(&v.Value))...)
	if found || err != nil {
		return v, err
	}
	var waiting int
	if _, err := pg.One(ctx, reader(e), `SELECT count(DISTINCT run_pk) FROM towpath.event_waiter`+which, args, &waiting); err != nil {
		return v, err
	}
	return v, fault.New(fault.NotFound, "event %q has not been emitted in tenant %q, and is awaited by %s", name+"["+key+"]", tenant, Counted(waiting, "run"))
}
