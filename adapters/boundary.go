package adapters

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// boundary is an adapter in this process. Nothing reaches its driver but through it.
type boundary struct {
	*shared
	Adapter

	d      Descriptor
	digest string
}

func (b *boundary) handle() {
	hooks := &runner.Boundary{Admit: b.admit, Compensates: b.d.Compensates, Checkers: b.checkers()}
	if b.d.Spends {
		hooks.Settle = b.settle
	}
	for _, name := range b.d.Effects {
		options := runner.OptionsOf(engine.NewEffect[json.RawMessage, json.RawMessage](name, b.Options...))
		if len(options.Rate) == 0 && b.DefaultRate != (engine.Rate{}) {
			options.Rate = []runner.Rate{runner.Rate(b.DefaultRate)}
		}
		b.runner.HandleBoundary(name, options, hooks)
	}
	if b.d.Webhook != nil {
		b.runner.AddWebhook(runner.Webhook{Pattern: b.d.Webhook.pattern(), Receive: b.receive})
	}
}

// admit is the first four steps, none of which spends an attempt.
func (b *boundary) admit(ctx context.Context, e effects.Effect) (runner.Admission, error) {
	call, account, err := b.prepare(ctx, e)
	if class, _ := retry.Classify(err); class == retry.Permanent || errors.Is(err, ErrPolicy) || errors.Is(err, ErrOverLimit) {
		return runner.Admission{}, err
	}
	if err != nil {
		return runner.Admission{}, &runner.Hold{Reason: err}
	}
	return runner.Admission{Account: account, Call: func(ctx context.Context) ([]byte, error) { return b.call(ctx, call) }}, nil
}

func (b *boundary) prepare(ctx context.Context, e effects.Effect) (_ Call, account string, _ error) {
	// 1. The input is the one that was accepted. The engine has compared it with an authorizer's digest.
	if !bytes.Equal(payload.Digest(e.Input), e.Digest) {
		return Call{}, "", fault.New(errPolicy, "the input has changed since it was accepted, so it is not sent")
	}
	// 2. The installation, and its mandate, agree to this very request.
	r, err := b.consult(ctx, e)
	if err != nil {
		return Call{}, "", err
	}
	call := Call{
		Tenant: e.Tenant, EffectID: e.ID, Effect: e.Name, Key: e.IdempotencyKey(),
		Destination: r.to, Payload: r.Payload, Amount: r.Amount, Currency: r.Currency, Secrets: map[string]Secret{},
	}
	if e.Compensates == 0 {
		err = b.reserve(ctx, e, r)
	} else {
		call.Undoes, err = b.original(ctx, e, r.status.Descriptor)
	}
	if err != nil {
		return Call{}, "", err
	}
	// 3. The driver here is the one that was certified.
	if err := b.isCertified(r.status); err != nil {
		return Call{}, "", err
	}
	// 4. Only now the secrets.
	for _, slot := range b.d.Slots {
		if slot.Destination == r.to.Name {
			if call.Secrets[slot.Name], err = b.fetch(ctx, e.Tenant, r.installation.Secrets[slot.Name]); err != nil {
				return Call{}, "", err
			}
		}
	}
	return call, b.accountOf(r, call), nil
}

// request is an envelope that its installation has agreed to, but for its spending.
type request struct {
	envelope

	installation InstallationInfo
	status       AdapterInfo
	to           Destination
}

func (b *boundary) consult(ctx context.Context, e effects.Effect) (r request, err error) {
	if r.envelope, err = openEnvelope(e, b.d.ID); err != nil {
		return r, err
	}
	if r.status, err = b.status(ctx, b.d.ID); err != nil {
		return r, err
	}
	r.installation, err = b.installation(ctx, e.Tenant, r.Installation)
	switch {
	case errors.Is(err, fault.NotFound):
		return r, fault.New(errPolicy, "%v: install it, and then retry the effect", err)
	case err != nil:
		return r, err
	case r.installation.Adapter != b.d.ID:
		return r, fault.New(errPolicy, "installation %q is of adapter %q, not %q", r.Installation, r.installation.Adapter, b.d.ID)
	}
	if reasons := b.obstacles(ctx, e.Tenant, r.installation, r.status); len(reasons) > 0 {
		return r, r.notReady(reasons)
	}
	r.to, err = r.installation.route(r.status.Descriptor, e.Name, r.envelope)
	return r, err
}

func (r request) notReady(reasons []string) error {
	return fmt.Errorf("installation %q is not ready: %s", r.Installation, strings.Join(reasons, "; "))
}

// isCertified compares the whole descriptor, which covers its id, version and capabilities.
func (b *boundary) isCertified(st AdapterInfo) error {
	if st.digest != b.digest {
		return fmt.Errorf("this worker's driver for adapter %q (version %s) is not the certified one (version %s): "+
			"run a worker of the current build", b.d.ID, b.d.Version, st.Descriptor.Version)
	}
	return nil
}

// original goes by the current descriptor, so that an outdated worker holds a compensation and does not fail it.
func (b *boundary) original(ctx context.Context, compensation effects.Effect, current Descriptor) (*Original, error) {
	if !current.Compensates {
		return nil, fault.New(errPolicy, "adapter %q offers no compensation", b.d.ID)
	}
	if b.d.Spends && b.cfg.Ledger.Refund == nil {
		return nil, fault.New(errPolicy, "the host has no Ledger.Refund to record the refund with")
	}
	e, err := b.stores.Effects.Load(ctx, effects.Selector{PK: compensation.Compensates})
	o := &Original{Key: e.IdempotencyKey(), FirstSentAt: e.FirstSentAt, Deadline: e.Deadline}
	var r result
	if json.Unmarshal([]byte(e.Output), &r) == nil && r.ResourceID != "" {
		o.ResourceID = r.ResourceID
	} else { // a person resolved it, and may have given a bare id
		o.ResourceID, _ = b.d.unstamp(e.Reference)
	}
	return o, err
}

func (s *shared) fetch(ctx context.Context, tenant, alias string) (Secret, error) {
	secret, err := s.cfg.Secrets.Fetch(ctx, tenant, alias)
	if err == nil && secret.Reveal() == "" {
		err = fault.New(fault.NotFound, "secret %q is empty", alias)
	}
	return secret, err
}

// call is the fifth step, inside an attempt.
func (b *boundary) call(ctx context.Context, call Call) ([]byte, error) {
	if call.Attempt = engine.Info(ctx).Attempt; call.Attempt > 1 {
		var err error
		if call.Earlier, err = b.earlierErrors(ctx, call); err != nil {
			return nil, engine.NotApplied(fmt.Errorf("read the earlier attempts: %w", err))
		}
	}
	secrets := newRedactor(slices.Collect(maps.Values(call.Secrets))...)
	reply, err := shielded(secrets, func() (Reply, error) {
		if call.Undoes != nil {
			return b.Driver.(Compensator).Compensate(ctx, call) //nolint:forcetypeassert // Register checked it
		}
		return b.Driver.Execute(ctx, call)
	})
	output, reference := b.d.keep(reply, secrets, b.stores.MaxPayload)
	if reference != "" {
		engine.SetReference(ctx, reference)
	}
	if err != nil {
		return nil, err
	}
	return output, nil
}

func (b *boundary) earlierErrors(ctx context.Context, call Call) ([]*engine.Error, error) {
	stored, err := pg.Column[[]byte](ctx, b.stores.DB, `
		SELECT error::text FROM towpath.attempt
		WHERE effect_pk = (SELECT pk FROM towpath.effect WHERE tenant = $1 AND id = $2) AND error IS NOT NULL
		ORDER BY number`, call.Tenant, call.EffectID)
	return pg.Pluck(stored, fault.Decode), err
}
