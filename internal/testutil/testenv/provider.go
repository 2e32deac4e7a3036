package testenv

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/reconcile"
)

// QuickRetry is three attempts with next to no pause.
var QuickRetry = engine.Retry{Attempts: 3, Initial: time.Millisecond, Max: time.Millisecond}

// ErrNoAnswer quarantines an effect.
var ErrNoAnswer = engine.Unknown(errors.New("no answer"))

// Provider is a handler whose calls the test takes and answers one by one.
type Provider struct {
	env   *Env
	calls chan ProviderCall
}

// ProviderCall is a call that waits for its answer, even after its context has ended.
type ProviderCall struct {
	engine.CallInfo

	Ctx   context.Context
	Key   string
	Input string

	answer chan providerAnswer
}

type providerAnswer struct {
	result string
	err    error
}

// Provider returns a Provider.
func (r *Env) Provider() *Provider { return &Provider{r, make(chan ProviderCall, 256)} }

// Execute is a handler or a Check.
func (p *Provider) Execute(ctx context.Context, in string) (string, error) {
	call := ProviderCall{engine.Info(ctx), ctx, engine.IdempotencyKey(ctx), in, make(chan providerAnswer, 1)}
	p.calls <- call
	select {
	case a := <-call.answer:
		return a.result, a.err
	case <-p.env.Ctx.Done():
		return "", p.env.Ctx.Err()
	}
}

// Undo is a compensation, or its check. The call's Input is the original's input and result, joined by a space.
func (p *Provider) Undo(ctx context.Context, in, out string) error {
	_, err := p.Execute(ctx, in+" "+out)
	return err
}

// Next waits for the next call.
func (p *Provider) Next() ProviderCall {
	p.env.T.Helper()
	return Receive(p.env, p.calls)
}

// Waiting is how many calls the test has not taken yet.
func (p *Provider) Waiting() int { return len(p.calls) }

// NoMore fails the test if another call has been made by the time that all jobs are done.
func (p *Provider) NoMore() {
	p.env.T.Helper()
	p.env.Idle()
	require.Zero(p.env.T, p.Waiting(), "the provider was called again")
}

// Succeed answers the call with a result.
func (c ProviderCall) Succeed(result string) { c.answer <- providerAnswer{result: result} }

// Fail answers the call with an error.
func (c ProviderCall) Fail(err error) { c.answer <- providerAnswer{err: err} }

// Trusting returns a Reconciler whose host agrees to everything.
func Trusting(e *engine.Engine) *reconcile.Reconciler {
	agree := func(context.Context, reconcile.Resolution, engine.EffectInfo) error { return nil }
	return reconcile.New(e, reconcile.Config{Authorize: agree, Verify: agree})
}

// Resolution returns a resolution that lacks nothing. Result is JSON, or empty.
func Resolution(id string, outcome reconcile.Outcome, result string) reconcile.Resolution {
	return reconcile.Resolution{
		EffectID: id, Outcome: outcome, Result: json.RawMessage(result),
		Actor: "operator", Source: "test", Evidence: "ticket 7", Note: "looked it up",
	}
}

// Resolve waits until an effect is unknown, and resolves it.
func (r *Env) Resolve(id string, outcome reconcile.Outcome, result string) {
	r.T.Helper()
	res := Resolution(id, outcome, result)
	res.Attempt = r.Effect(id, engine.EffectUnknown).Attempts
	_, err := Trusting(r.Client).Resolve(r.Ctx, res)
	require.NoError(r.T, err)
}

// Enqueue enqueues an effect of the default tenant, with its id as its input.
func (r *Env) Enqueue(ef *engine.Effect[string, string], id string, opts ...engine.EnqueueOption) *engine.EffectRef[string] {
	r.T.Helper()
	ref, err := ef.Enqueue(r.Ctx, r.Client, id, id, opts...)
	require.NoError(r.T, err)
	return ref
}

// RedeliverEffect gives an effect one more job, as a duplicate or a late one would.
func (r *Env) RedeliverEffect(id string) {
	r.T.Helper()
	r.Exec(`SELECT towpath.add_job('towpath_effect', pk, coalesce(queue, 'effects'), priority, towpath.clock()) FROM towpath.effect WHERE id = $1`, id)
}
