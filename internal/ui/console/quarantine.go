package console

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
)

type quarantineView struct {
	Items          []reconcile.Item
	Next           string
	Open           *effectView // without its payloads
	Reconciliation *scheduler.Reconciliation
}

func showQuarantine(v *visit) (any, error) {
	var view quarantineView
	var err error
	if view.Items, view.Next, err = v.reconciler().Inventory(v.ctx, v.query.Get("cursor")); err != nil {
		return nil, err
	}
	if view.Reconciliation, err = scheduler.GetReconciliation(v.ctx, v.all); err != nil {
		return nil, err
	}
	if v.ID == "" && len(view.Items) > 0 && v.Refusal == nil {
		// It goes into the page's address, so that no refresh puts another effect's evidence beside the form.
		v.ID = view.Items[0].ID
		v.query.Set("id", v.ID)
	}
	if v.ID == "" {
		return view, nil
	}
	open, err := readEffect(v)
	if err != nil {
		return nil, err
	}
	open.Input, open.Output, open.Headers, view.Open = nil, nil, nil, &open
	for i := range open.Evidence {
		open.Evidence[i].Result = nil
	}
	return view, nil
}

var reconciliationActions = map[string]action{"reconcile": {
	Label: "Turn on reconciliation", do: enableReconciliation,
	Help: "Workers ask the providers about every tenant's unknown effects, at this interval. Your choice outlasts their own settings.",
}}

var quarantineActions = map[string]action{
	"resolve":   {Label: "Resolve", Tone: "primary", do: resolveEffect, leaves: true},
	"reconcile": reconciliationActions["reconcile"],
	"ask": {
		Label: "Ask providers now", do: askProviders, leaves: true,
		Help: "Workers call the check of each of this tenant's unknown effects, and settle those that get an answer.",
	},
}

func enableReconciliation(v *visit, by operator) (string, error) {
	every, err := cmdline.Duration("the interval", v.field("every"))
	if err != nil {
		return "", fault.New(fault.Invalid, "%v", err)
	}
	return "Reconciliation now runs every " + span(every) + ".", scheduler.EnableReconciliation(v.ctx, v.all, every, by.options()...)
}

func askProviders(v *visit, _ operator) (string, error) {
	ctx, cancel := context.WithTimeout(v.ctx, 5*time.Second)
	defer cancel()
	c, err := v.reconciler().Run(ctx)
	notice := fmt.Sprintf("%d succeeded, %d not applied, %d undecided.", c.Succeeded, c.NotApplied, c.Undecided+c.Skipped)
	if c.Unserved > 0 {
		notice += fmt.Sprintf(" %d could not be asked about, since no worker that is up has their check.", c.Unserved)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "The pass has not ended yet. If it had begun, the workers go on with it.", nil
	}
	return "The pass has ended: " + notice, err
}
