package ops

import (
	"context"
	"encoding/json"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/jobs"
)

// CheckResult refuses a result that a person has given for an effect, unless it fits what that effect's handler returns.
// A compensation returns nothing, so any fits.
func CheckResult(ctx context.Context, v store.Viewer, id string, result json.RawMessage) error {
	if len(result) == 0 || payload.CheckName("", id) != nil {
		return nil //nolint:nilerr // the resolution says what is wrong
	}
	var name string
	found, err := call(ctx, v, `SELECT name FROM towpath.effect WHERE tenant = $1 AND id = $2 AND compensates IS NULL`, []any{id}, &name)
	if !found || err != nil {
		return err
	}
	return definitions.CheckResult(ctx, store.Of(v).DB.Reader(), jobs.KindEffect, name, result)
}

// CheckNoResult refuses a success with no result, if the effects of a name are known to have one.
func CheckNoResult(ctx context.Context, v store.Viewer, name string) error {
	shapes, err := definitions.ShapesOf(ctx, store.Of(v).DB, jobs.KindEffect, name)
	if example := shapes.ResultExample(); err == nil && example != "" {
		err = fault.New(fault.Invalid, "a success must carry the effect's result, or its caller would get an empty one. It should look like %.500s",
			payload.Canonical([]byte(example)))
	}
	return err
}

// CheckStepResult is CheckResult for a step of the plan with an id.
func CheckStepResult(ctx context.Context, v store.Viewer, planID string, result json.RawMessage) error {
	if len(result) == 0 {
		return nil
	}
	p, err := Plan{ID: planID}.Load(ctx, v, false)
	if err != nil {
		return err
	}
	return definitions.CheckResult(ctx, store.Of(v).DB.Reader(), jobs.KindPlan, p.Name, result)
}
