package console

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/reconcile"
)

// Whoever the console has let in has the authority, and vouches for the evidence. The status
// that the form was opened on is compared here, since the reconciler holds to it under the row's lock.
func (v *visit) reconciler() *reconcile.Reconciler {
	accept := func(_ context.Context, _ reconcile.Resolution, now engine.EffectInfo) error {
		if string(now.Status) != v.field("status") {
			return fault.New(fault.Conflict, "it is now %s: look at it again", now.Status)
		}
		return nil
	}
	return reconcile.New(v.engine, reconcile.Config{Authorize: accept, Verify: accept})
}

func (v *visit) outcome() (reconcile.Outcome, error) {
	outcome, err := cmdline.Choose("", v.field("outcome"), reconcile.Succeeded, reconcile.NotApplied, reconcile.DeadLetter)
	if err != nil {
		return "", fault.New(fault.Invalid, "choose what became of the call")
	}
	return outcome, nil
}

// resolution reads the resolve form. The attempt is the one that the page showed, never the one that is last by now.
func (v *visit) resolution(by operator) (res reconcile.Resolution, err error) {
	res = reconcile.Resolution{Actor: by.actor, Source: "console", Evidence: v.field("evidence"), Note: v.field("note"), Reference: v.field("reference")}
	var badOutcome, badAttempt, badResult error
	res.Attempt, badAttempt = v.seen("attempt", 0)
	res.Result, badResult = v.jsonField("result")
	res.Outcome, badOutcome = v.outcome()
	untouched := isExample(res.Result, v.r.PostForm.Get("example"))
	if untouched && res.Outcome != reconcile.Succeeded {
		res.Result, untouched = nil, false
	}
	if badOutcome == nil && res.Outcome != reconcile.Succeeded && (res.Result != nil || res.Reference != "") {
		badOutcome = fault.New(fault.Invalid, "a result and a reference go only with a success: clear them, or choose “It went through”")
	}
	if err = errors.Join(badOutcome, badAttempt, badResult); err == nil && untouched {
		err = v.doubt("the result is still the example: fill in what the provider returned")
	}
	return res, err
}

func resolved(what string, res reconcile.Resolution) string {
	return fmt.Sprintf("Attempt %d of %s was resolved as %s.", res.Attempt, what, strings.ReplaceAll(string(res.Outcome), "_", " "))
}

func resolveEffect(v *visit, by operator) (string, error) {
	res, err := v.resolution(by)
	if err != nil {
		return "", err
	}
	res.EffectID = v.ID
	if err := ops.CheckResult(v.ctx, v.engine, v.ID, res.Result); err != nil {
		return "", err
	}
	_, err = v.reconciler().Resolve(v.ctx, res)
	return resolved("effect "+v.ID, res), err
}

func resolvePlan(v *visit, by operator) (string, error) {
	res, err := v.resolution(by)
	if err != nil {
		return "", err
	}
	res.PlanID = v.ID
	if res.Step, err = v.seen("step", 0); err != nil {
		return "", err
	}
	if err := ops.CheckStepResult(v.ctx, v.engine, v.ID, res.Result); err != nil {
		return "", err
	}
	_, err = v.reconciler().ResolvePlan(v.ctx, res)
	return resolved(fmt.Sprintf("step %d of plan %s", res.Step, v.ID), res), err
}
