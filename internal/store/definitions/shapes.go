package definitions

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// KindSignal is the kind of the definition that a workflow has for each signal that its runs have waited for.
const KindSignal jobs.Kind = "signal"

// SignalName is the name of that definition. No name holds a tab.
func SignalName(workflow, signal string) string { return workflow + "\t" + signal }

// RecordSignal publishes the shape of a signal. With a nil shape, any value fits.
func RecordSignal(ctx context.Context, q pg.Querier, workflow, signal string, shape *payload.Shape) error {
	return pg.Exec(ctx, q, `
		INSERT INTO towpath.definition AS d (kind, name, queue, compensates, input_shape, shape_hash)
		VALUES ($1, $2, '', false, nullif($3, '')::jsonb, nullif($4, ''))
		ON CONFLICT (kind, name) DO UPDATE SET input_shape = excluded.input_shape, shape_hash = excluded.shape_hash
		WHERE d.input_shape IS DISTINCT FROM excluded.input_shape`,
		string(KindSignal), SignalName(workflow, signal), string(shape.JSON()), shape.Hash())
}

// Signal is a signal as a program declares it.
type Signal struct {
	Name  string
	Shape *payload.Shape
}

// ForgetSignals deletes the signals of some workflows, but for those that are still declared as they were.
// A stale shape would refuse what the new code takes. Each is published again when a run next waits for it.
func ForgetSignals(ctx context.Context, q pg.Querier, workflows []string, declared []Signal) error {
	return pg.Exec(ctx, q, `
		DELETE FROM towpath.definition WHERE (kind, name) IN (
			SELECT kind, name FROM towpath.definition
			WHERE kind = $1 AND split_part(name, chr(9), 1) = ANY ($2::text[]) AND NOT EXISTS (
				SELECT FROM unnest($3::text[], $4::text[]) AS declared(signal, shape)
				WHERE signal = split_part(name, chr(9), 2) AND shape::jsonb = input_shape)
			ORDER BY name FOR UPDATE)`,
		string(KindSignal), append([]string{}, workflows...),
		pg.Pluck(declared, func(s Signal) string { return s.Name }), pg.Pluck(declared, func(s Signal) string { return string(s.Shape.JSON()) }))
}

// Shapes are what a definition takes and gives. Either is nil if no worker has said.
type Shapes struct{ Input, Result *payload.Shape }

// ShapesOf returns what is published for a name.
func ShapesOf(ctx context.Context, q pg.Querier, kind jobs.Kind, name string) (s Shapes, err error) {
	var input, result []byte
	if _, err = pg.One(ctx, q, `SELECT input_shape::text, result_shape::text FROM towpath.definition WHERE kind = $1 AND name = $2`,
		[]any{string(kind), name}, &input, &result); err != nil {
		return s, err
	}
	if s.Input, err = payload.ReadShape(input); err == nil {
		s.Result, err = payload.ReadShape(result)
	}
	return s, err
}

// CheckInput refuses JSON that does not fit a definition's input, at any depth. What names it in the error.
func CheckInput(ctx context.Context, q pg.Querier, kind jobs.Kind, name, what string, value []byte) error {
	shapes, err := ShapesOf(ctx, q, kind, name)
	if err != nil {
		return err
	}
	return misfit(what, shapes.Input, shapes.Input.Check(value))
}

// CheckResult is CheckInput for the result of an effect or of a plan's step.
func CheckResult(ctx context.Context, q pg.Querier, kind jobs.Kind, name string, value []byte) error {
	shapes, err := ShapesOf(ctx, q, kind, name)
	if err != nil {
		return err
	}
	if shapes.returnsNothing() {
		return nil // whatever is given is dropped
	}
	return misfit("the result", shapes.Result, shapes.Result.CheckResult(value))
}

func (s Shapes) returnsNothing() bool {
	return s.Result != nil && s.Result.Properties == nil && s.Result.Values == nil && slices.Contains(s.Result.Type, "object")
}

// ResultExample returns an example of the result, or "" if there is none or no worker has said.
func (s Shapes) ResultExample() string {
	if s.Result == nil || s.returnsNothing() {
		return ""
	}
	return s.Result.Example()
}

// SignalsOf returns the signals that a workflow's runs are known to wait for, by name.
func SignalsOf(ctx context.Context, q pg.Querier, workflow string) (all []Signal, err error) {
	err = q.Query(ctx, `
		SELECT split_part(name, chr(9), 2), input_shape::text FROM towpath.definition WHERE kind = $1 AND starts_with(name, $2) ORDER BY name`,
		[]any{string(KindSignal), SignalName(workflow, "")}, func(row pg.Row) (err error) {
			var s Signal
			var shape []byte
			if err = row.Scan(&s.Name, &shape); err == nil {
				s.Shape, err = payload.ReadShape(shape)
			}
			all = append(all, s)
			return err
		})
	return all, err
}

func misfit(what string, shape *payload.Shape, problem error) error {
	if problem == nil {
		return nil
	}
	return fault.New(fault.Invalid, "%s does not fit: %v. It should look like %.500s", what, problem, payload.Canonical([]byte(shape.Example())))
}

// Published is a definition as other teams see it.
type Published struct {
	Kind     string          `json:"kind"` // workflow, effect, plan or signal
	Name     string          `json:"name"`
	Workflow string          `json:"workflow,omitempty"` // of a signal
	Input    json.RawMessage `json:"input,omitempty"`    // of a plan: one item
	Result   json.RawMessage `json:"result,omitempty"`
}

// List returns the workflows, each followed by its signals, and then the effects and the plans.
func List(ctx context.Context, q pg.Querier) (all []Published, err error) {
	err = q.Query(ctx, `
		SELECT word, CASE WHEN kind = 'signal' THEN split_part(name, chr(9), 2) ELSE name END,
		       CASE WHEN kind = 'signal' THEN split_part(name, chr(9), 1) ELSE '' END, input_shape::text, result_shape::text
		FROM towpath.definition
		JOIN (VALUES ('towpath_run', 'workflow', 1), ('signal', 'signal', 1), ('towpath_effect', 'effect', 2), ('towpath_plan', 'plan', 3))
		     AS shown(kind, word, place) USING (kind)
		ORDER BY place, name COLLATE "C"`, nil, func(row pg.Row) error {
		var p Published
		err := row.Scan(&p.Kind, &p.Name, &p.Workflow, (*[]byte)(&p.Input), (*[]byte)(&p.Result))
		all = append(all, p)
		return err
	})
	return all, err
}
