package ops

import (
	"context"
	"encoding/json"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/jobs"
)

// CheckResult refuses a result that a person has given for an effect, unless it fits what that effect's handler returns.
// A compensation returns nothing, so any fits.
func CheckResult(ctx context.Context, v store.Viewer, id string, result json.RawMessage) error {
	if len(result) == 0 || payload.CheckName("", id) != nil {
		return nil // the resolution says what is wrong
	}
	var name string
	found, err := call(ctx, v, `SELECT name FROM towpath.effect WHERE tenant = $1 AND id = $2 AND compensates IS NULL`, []any{id}, &name)
	if !found || err != nil {
		return err
	}
	return definitions.CheckResult(ctx, store.Of(v).DB.Reader(), jobs.KindEffect, name, result)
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
