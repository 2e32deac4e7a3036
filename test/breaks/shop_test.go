//go:build unix

package breaks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/worker"
)

// A department is one set of definitions. The input of each effect and plan's
// step says what it pays for, and nothing should be paid for twice.
type department struct {
	name     string
	hasCheck bool

	order  *engine.Workflow[order, string]
	ship   *engine.Workflow[string, string]
	charge *engine.Effect[string, string]
	labels *engine.Plan[string, string]
}

func newDepartment(name string, hasCheck bool) department {
	var effectOptions []engine.EffectOption
	var planOptions []engine.PlanOption
	if hasCheck && checkAfter != 0 {
		effectOptions, planOptions = append(effectOptions, engine.CheckAfter(checkAfter)), append(planOptions, engine.CheckAfter(checkAfter))
	}
	if callTimeout != 0 {
		effectOptions, planOptions = append(effectOptions, engine.Timeout(callTimeout)), append(planOptions, engine.Timeout(callTimeout))
	}
	return department{
		name: name, hasCheck: hasCheck,
		order:  engine.NewWorkflow[order, string](name + "-order"),
		ship:   engine.NewWorkflow[string, string](name + "-ship"),
		charge: engine.NewEffect[string, string](name+"-charge", effectOptions...),
		labels: engine.NewPlan[string, string](name+"-labels", planOptions...),
	}
}

type order struct {
	Returned   bool // it fails at the end, and its balance is refunded
	NoPlanName bool // its plan takes an id that is made from the run's
}

// The queue of the calls that a test holds up, so that they can begin while "effects" is paused.
const slowQueue = engine.Queue("slow")

// A run with this many steps is kept in its worker's memory while it waits.
const longRunSteps = 70

var (
	plain       = newDepartment("plain", false)
	checked     = newDepartment("checked", true)
	departments = []department{plain, checked}

	confirm  = engine.NewSignal[string]("confirm")
	repeater = engine.NewEffect[string, string]("repeater", engine.RepeatSafe(0))
	bill     = engine.NewWorkflow[struct{}, string]("bill")

	slowStep   = engine.NewWorkflow[string, string]("slow-step")
	slowCharge = engine.NewEffect[string, string]("slow-charge", slowQueue)
	slowLabels = engine.NewPlan[string, string]("slow-labels", slowQueue)
	longRun    = engine.NewWorkflow[string, string]("long-run")

	errReturned = engine.NewError("returned", "the goods came back")
)

const providerVariable = "BREAKS_PROVIDER"

// beShop is the main function of a worker process.
func beShop(providerURL string) {
	go func() { // standard input closes however the test ends
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	worker.Main(func(app *worker.App) error {
		shop{providerURL}.register(app.Engine)
		return nil
	})
}

type shop struct{ providerURL string }

func (s shop) register(e *engine.Engine) {
	for _, d := range departments {
		d.order.Handle(e, d.fulfil)
		d.ship.Handle(e, func(w *engine.Context, id string) (string, error) { return d.charge.Call(w, "postage", id+" postage") })
		labels := d.labels.Handle(e, s.pay)
		charge := d.charge.Handle(e, s.pay).Compensate(func(ctx context.Context, what, _ string) error { return second(s.pay(ctx, what+" refund")) })
		if d.hasCheck {
			labels.Check(s.find)
			charge.Check(s.find).CheckCompensation(func(ctx context.Context, what, _ string) error { return second(s.find(ctx, what+" refund")) })
		}
	}
	repeater.Handle(e, s.pay)
	bill.Handle(e, func(w *engine.Context, _ struct{}) (string, error) { return plain.charge.Call(w, "fee", w.RunID()) })
	slowCharge.Handle(e, s.pay)
	slowLabels.Handle(e, s.pay)
	slowStep.Handle(e, func(w *engine.Context, text string) (string, error) {
		return engine.Step(w, "echo", func(ctx context.Context) (string, error) { return s.ask(ctx, "echo", text) })
	})
	longRun.Handle(e, runLong)
}

func second[T any](_ T, err error) error { return err }

// fulfil pays a deposit, waits to be confirmed, and then pays the rest: itself, in a child and in a plan.
func (d department) fulfil(w *engine.Context, o order) (string, error) {
	id := w.RunID()
	deposit, err := d.charge.Call(w, "deposit", id+" deposit")
	if err != nil {
		return "", err
	}
	if _, err := confirm.Receive(w); err != nil {
		return "", err
	}
	balance, err := d.charge.Call(w, "balance", id+" balance", engine.CompensateOnFailure)
	if err != nil {
		return "", err
	}
	postage, err := d.ship.Child(w, "ship", id).Get(w)
	if err != nil {
		return "", err
	}
	planID := id
	if o.NoPlanName {
		planID = ""
	}
	labels, err := d.labels.Call(w, "labels", planID, labelsOf(id))
	if err == nil && o.Returned {
		err = errReturned
	}
	return strings.Join(append([]string{deposit, balance, postage}, labels...), ", "), err
}

func labelsOf(id string) []string { return []string{id + " label 1", id + " label 2"} }

// runLong takes its steps, and returns its input and the two signals that it then receives.
func runLong(w *engine.Context, text string) (string, error) {
	for n := range longRunSteps {
		var err error
		if text, err = engine.Step(w, fmt.Sprint("step ", n), func(context.Context) (string, error) { return text, nil }); err != nil {
			return "", err
		}
	}
	for range 2 {
		word, err := confirm.Receive(w)
		if err != nil {
			return "", err
		}
		text += " " + word
	}
	return text, nil
}

func (s shop) pay(ctx context.Context, what string) (string, error) { return s.ask(ctx, "pay", what) }

func (s shop) find(ctx context.Context, what string) (string, error) {
	receipt, err := s.ask(ctx, "find", what)
	if err == nil && receipt == "" {
		err = engine.NotApplied(errors.New("the provider has no such call"))
	}
	return receipt, err
}

// ask waits for its answer whatever becomes of its context, so that the test decides when a handler returns.
func (s shop) ask(ctx context.Context, verb, what string) (string, error) {
	q := url.Values{"what": {what}, "key": {engine.IdempotencyKey(ctx)}}
	req, err := http.NewRequestWithContext(context.WithoutCancel(ctx), http.MethodPost, s.providerURL+"/"+verb+"?"+q.Encode(), nil)
	if err != nil {
		return "", err
	}
	req.Close = true // a connection that is used again can fail in a way that leaves the outcome unknown
	resp, err := engine.DoHTTP(nil, req)
	return string(resp.Body), err
}
