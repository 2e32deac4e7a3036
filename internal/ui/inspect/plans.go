package inspect

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/reconcile"
)

// PlanDetail is all that is known of one plan.
type PlanDetail struct {
	engine.PlanInfo

	Labels engine.Labels `json:"labels,omitempty"`
	// Stopping is the reason for which an unfinished plan has been asked to stop.
	Stopping *string `json:"stopping,omitempty"`
	// Flagged means that a step succeeded after it had been resolved otherwise, and that nobody has acknowledged that.
	Flagged   bool  `json:"flagged,omitempty"`
	LastCheck Check `json:"last_check,omitzero"`
	// NextItem is that of the step which is unknown, has failed or comes next.
	NextItem json.RawMessage `json:"next_item,omitempty"`
	// Remedy is the command that moves a paused or unknown plan on.
	Remedy      string             `json:"remedy,omitempty"`
	Resolutions []reconcile.Record `json:"resolutions"`
	Actions     []Action           `json:"actions"`
	Results     []json.RawMessage  `json:"results,omitzero"` // only if asked for
}

// Plan returns a plan with its audit records, and perhaps its results so far.
func Plan(ctx context.Context, e *engine.Engine, id string, withResults bool) (d PlanDetail, err error) {
	info, err := e.GetPlan(ctx, id)
	if err != nil {
		return d, err
	}
	store := store.Of(e).Plans
	p, err := store.Load(ctx, plans.Selector{Key: plans.Key{Tenant: info.Tenant, ID: id}, Items: true})
	if err != nil {
		return d, err
	}
	var items []json.RawMessage
	if err := json.Unmarshal(p.Items, &items); err != nil {
		return d, err
	}
	d.PlanInfo, d.Labels = *info, runner.DecodeHeaders(p.Labels)
	if d.Done < len(items) {
		d.NextItem = items[d.Done]
	}
	var state struct {
		Stopping *string `json:"stopping"`
	}
	if err := json.Unmarshal(p.Saved.State, &state); err == nil && !d.Status.Final() {
		d.Stopping = state.Stopping
	}
	if d.LastCheck, err = LastCheck(ctx, e, KindPlan, id); err != nil {
		return d, err
	}
	if err := readRow(ctx, e, KindPlan, id, `(`+audit.PlanFlagged+`) IS TRUE`, &d.Flagged); err != nil {
		return d, err
	}
	switch ref := (Ref{Kind: KindPlan, Tenant: d.Tenant, ID: id}); d.Status {
	case checkpoint.Paused:
		d.Remedy = ref.Command("resume", "--revision", strconv.FormatInt(d.Revision, 10), "--reason", ShellWord(d.Reason))
	case checkpoint.Unknown:
		d.Remedy = ref.Command("resolve", "--step", strconv.Itoa(d.Done), "--attempt", strconv.Itoa(d.Attempt), resolveFlags)
	default:
	}
	if withResults {
		results, err := store.Checkpoints(nil, p).Results(ctx, id)
		if err != nil {
			return d, err
		}
		d.Results = append([]json.RawMessage{}, results...)
	}
	if d.Actions, err = actions(ctx, e, KindPlan, p.PK); err != nil {
		return d, err
	}
	d.Resolutions, err = reconcile.New(e, reconcile.Config{}).PlanRecords(ctx, id)
	return d, err
}

const resolveFlags = "--as OUTCOME --evidence REF --note TEXT"
