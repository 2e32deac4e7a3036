package ops

import (
	"context"
	"encoding/json"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/jobs"
)

// Work is a run or an effect to be added by an operator, who knows names but no Go types.
// It goes through the SQL functions, which fill in its zero fields from its definition.
type Work struct {
	Name     string
	ID       string // generated if empty
	Input    json.RawMessage
	Queue    string
	Priority int
	StartAt  time.Time
	Headers  map[string]string
	Labels   map[string]string
}

// A name that no worker has ever handled is most likely mistyped, so it takes a queue to insist on it.
const (
	routeSQL = `$2, $3, $4::text, $1, nullif($5::text, ''), nullif($6::integer, 0), $7::timestamptz, nullif($8::text, 'null')::jsonb,
		labels => nullif($10::text, '')::jsonb`
	knownSQL = `$5 <> '' OR EXISTS (SELECT FROM towpath.definition WHERE kind = $9 AND name = $2)`

	startSQL = `SELECT towpath.start_workflow(` + routeSQL + `, run_timeout => $11::bigint * interval '1 microsecond', reuse => $12::boolean),
		NOT EXISTS (SELECT FROM towpath.run WHERE tenant = $1 AND id = $3 AND NOT ($12 AND finished_at IS NOT NULL)) WHERE ` + knownSQL
	enqueueSQL = `SELECT towpath.enqueue_effect(` + routeSQL + `),
		NOT EXISTS (SELECT FROM towpath.effect WHERE tenant = $1 AND id = $3) WHERE ` + knownSQL
)

// Start starts a run, and reports whether its id was free when the call began. A nil runTimeout is the definition's.
func Start(ctx context.Context, v store.Viewer, w Work, runTimeout *time.Duration, reuse bool) (id string, created bool, err error) {
	var micros *int64
	if runTimeout != nil {
		micros = new(runTimeout.Microseconds())
	}
	return w.add(ctx, v, "workflow", startSQL, jobs.KindRun, micros, reuse)
}

// Enqueue is Start for an effect.
func Enqueue(ctx context.Context, v store.Viewer, w Work) (id string, created bool, err error) {
	return w.add(ctx, v, "effect", enqueueSQL, jobs.KindEffect)
}

func (w Work) add(ctx context.Context, v store.Viewer, what, statement string, kind jobs.Kind, more ...any) (id string, created bool, err error) {
	headers, err := json.Marshal(w.Headers)
	if err != nil {
		return "", false, err
	}
	labels, err := payload.EncodeLabels(w.Labels)
	if err != nil {
		return "", false, err
	}
	// SQL checks only the top level.
	if err := definitions.CheckInput(ctx, store.Of(v).DB.Reader(), kind, w.Name, "the input", w.Input); err != nil {
		return "", false, err
	}
	args := append([]any{w.Name, w.ID, string(w.Input), w.Queue, w.Priority, pg.NullTime(w.StartAt), string(headers), string(kind), string(labels)}, more...)
	known, err := call(ctx, v, statement, args, &id, &created)
	if err == nil && !known {
		err = fault.New(fault.NotFound, "no worker has ever handled %s %q: check the name, start one that does, or name a queue for it", what, w.Name)
	}
	return id, created, err
}
