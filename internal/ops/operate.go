// Package ops adds work for an operator, who knows names but no Go types.
// It calls the SQL functions, so the work gets all that its workers recorded.
package ops

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/jobs"
)

var refusals = map[string]*fault.Error{"TP400": fault.Invalid, "TP404": fault.NotFound, "TP409": fault.Conflict, "TP413": fault.TooLarge}

// call runs a statement whose $1 is the tenant, and turns a refusal into the error of its Go twin.
func call(ctx context.Context, e store.Viewer, statement string, args []any, dest ...any) (found bool, err error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err != nil {
		return false, err
	}
	found, err = pg.One(ctx, store.Of(e).DB.Reader(), statement, append([]any{tenant}, args...), dest...)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusals[refusal.Code] != nil {
		err = fault.New(refusals[refusal.Code], "%s", refusal.Message)
	}
	return found, err
}

// Work is a run or an effect to be added. A zero field is left to its definition.
type Work struct {
	Name     string
	ID       string // generated if empty
	Input    json.RawMessage
	Queue    string
	Priority int
	StartAt  time.Time
	Headers  map[string]string
}

// A name that no worker has ever handled is most likely mistyped, so it takes a queue to insist on it.
const (
	routeSQL = `$2, $3, $4::text, $1, nullif($5::text, ''), nullif($6::integer, 0), $7::timestamptz, nullif($8::text, 'null')::jsonb`
	knownSQL = `$5 <> '' OR EXISTS (SELECT FROM towpath.definition WHERE kind = $9 AND name = $2)`

	startSQL = `SELECT towpath.start_workflow(` + routeSQL + `, $10::bigint * interval '1 microsecond'),
		NOT EXISTS (SELECT FROM towpath.run WHERE tenant = $1 AND id = $3) WHERE ` + knownSQL
	enqueueSQL = `SELECT towpath.enqueue_effect(` + routeSQL + `),
		NOT EXISTS (SELECT FROM towpath.effect WHERE tenant = $1 AND id = $3) WHERE ` + knownSQL
)

// Start starts a run, and reports whether its id was free when the call began. A nil runTimeout is the definition's.
func Start(ctx context.Context, e store.Viewer, w Work, runTimeout *time.Duration) (id string, created bool, err error) {
	var micros *int64
	if runTimeout != nil {
		micros = new(runTimeout.Microseconds())
	}
	return w.add(ctx, e, "workflow", startSQL, string(jobs.KindRun), micros)
}

// Enqueue is Start for an effect.
func Enqueue(ctx context.Context, e store.Viewer, w Work) (id string, created bool, err error) {
	return w.add(ctx, e, "effect", enqueueSQL, string(jobs.KindEffect))
}

func (w Work) add(ctx context.Context, e store.Viewer, what, statement string, more ...any) (id string, created bool, err error) {
	headers, err := json.Marshal(w.Headers)
	if err != nil {
		return "", false, err
	}
	args := append([]any{w.Name, w.ID, string(w.Input), w.Queue, w.Priority, pg.NullTime(w.StartAt), string(headers)}, more...)
	known, err := call(ctx, e, statement, args, &id, &created)
	if err == nil && !known {
		err = fault.New(fault.NotFound, "no worker has ever handled %s %q: check the name, start one that does, or name a queue for it", what, w.Name)
	}
	return id, created, err
}

// Message is a signal, and who sends it.
type Message struct {
	RunID, Signal     string
	Key, DuplicateKey string // may be empty
	Value             json.RawMessage
	Actor, Reason     string
}

const signalSQL = `
	WITH signal AS MATERIALIZED (SELECT towpath.send_signal($2, $3, $4::text, $1, nullif($5::text, ''), nullif($6::text, '')) AS sent),
	noted AS (
		INSERT INTO towpath.action (run_pk, action, actor, reason)
		SELECT pk, 'signal ' || $3, $7, $8 FROM towpath.run, signal WHERE tenant = $1 AND id = $2 AND sent)
	SELECT sent FROM signal`

// Signal sends a signal, and records its actor in the same commit. It reports false for a duplicate.
func Signal(ctx context.Context, e store.Viewer, m Message) (sent bool, err error) {
	_, err = call(ctx, e, signalSQL, []any{m.RunID, m.Signal, string(m.Value), m.Key, m.DuplicateKey, fault.Text(m.Actor), fault.Text(m.Reason)}, &sent)
	return sent, err
}

// Emit emits an event. It reports false if the same value had been emitted already.
func Emit(ctx context.Context, e store.Viewer, name, key string, value json.RawMessage) (emitted bool, err error) {
	_, err = call(ctx, e, `SELECT towpath.emit_event($2, $3, $4::text, $1)`, []any{name, key, string(value)}, &emitted)
	return emitted, err
}
