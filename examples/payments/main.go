// Command payments charges for two tenants through the Stripe adapter. One lost
// reply is settled by a webhook and another by a query; a mandate's limit stops
// a charge, and a refund makes room for it.
//
// It runs against a stand-in for Stripe, and needs no set-up. The host's side is in host.go.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/internal/dev/fakestripe"
	"github.com/towpath-dev/towpath/internal/dev/standin"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/worker"
)

func main() { sandbox.Main(run) }

var limits = map[string]int64{"north": 100_00, "south": 60_00}

func run(ctx context.Context, s *sandbox.Sandbox) (err error) {
	stripe, err := fakestripe.Start()
	if err != nil {
		return err
	}
	defer stripe.Close()
	dir, err := os.MkdirTemp("", "towpath-payments-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	app, err := startHost(ctx, s.Pool, s.Schema, stripe.URL, adapters.LocalSecrets{Dir: dir})
	if app != nil {
		defer func() { err = errors.Join(err, app.Stop(ctx)) }()
	}
	if err != nil {
		return err
	}
	// Real tenants would each have an account, and so secrets, of their own.
	for tenant, limit := range limits {
		if err := errors.Join(
			os.WriteFile(filepath.Join(dir, tenant+"__stripe_key"), []byte(stripe.Key), 0o600),
			os.WriteFile(filepath.Join(dir, tenant+"__stripe_webhook"), []byte(stripe.WebhookSecret), 0o600),
			signUp(ctx, app, tenant, limit),
		); err != nil {
			return err
		}
	}
	t := story{app, stripe, s.Serve(app.Mux), app.Engine.Tenant("north"), app.Engine.Tenant("south")}
	for _, chapter := range []func(context.Context) error{t.webhook, t.query, t.limit, t.refund, t.audit} {
		if err := chapter(ctx); err != nil {
			return err
		}
	}
	return nil
}

type story struct {
	app          *worker.App
	stripe       *fakestripe.Account
	url          string
	north, south *engine.Engine
}

// await returns an effect once it has a status.
func await(ctx context.Context, tenant *engine.Engine, id string, status engine.EffectStatus) (info *engine.EffectInfo, err error) {
	err = sandbox.Until(ctx, func() (_ bool, err error) {
		info, err = tenant.GetEffect(ctx, id)
		return err == nil && info.Status == status, err
	})
	if err == nil {
		sandbox.Say("%s's %s is %s", info.Tenant, id, status)
	}
	return info, err
}

func (t story) loseReply(ctx context.Context, tenant *engine.Engine) (*engine.EffectInfo, error) {
	t.stripe.Script(standin.Any, adaptertest.LoseReply)
	if _, err := charge(ctx, tenant, "order-1", 40_00); err != nil {
		return nil, err
	}
	return await(ctx, tenant, "order-1", engine.EffectUnknown)
}

func (t story) webhook(ctx context.Context) error {
	fmt.Println("1. Stripe's reply to north is lost. Its webhook settles the charge.")
	lost, err := t.loseReply(ctx, t.north)
	if err != nil {
		return err
	}
	header, body, _ := t.stripe.Webhook(lost.IdempotencyKey, time.Now())
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url+"/webhooks/stripe/north", bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = header
	if _, err := engine.DoHTTP(nil, req); err != nil {
		return err
	}
	_, err = await(ctx, t.north, "order-1", engine.EffectSucceeded)
	return err
}

func (t story) query(ctx context.Context) error {
	fmt.Println("2. Its reply to south is lost too, and no webhook comes. A query settles that one.")
	_, err := t.loseReply(ctx, t.south)
	if err == nil {
		_, err = reconcile.New(t.south, reconcile.Config{}).Run(ctx)
	}
	if err == nil {
		_, err = await(ctx, t.south, "order-1", engine.EffectSucceeded)
	}
	return err
}

func (t story) limit(ctx context.Context) error {
	fmt.Println("3. South's next charge would pass its mandate's limit.")
	ref, err := charge(ctx, t.south, "order-2", 30_00)
	if err == nil {
		_, err = ref.Wait(ctx)
	}
	if !errors.Is(err, adapters.ErrOverLimit) {
		return errors.Join(errors.New("it should have been refused"), err)
	}
	sandbox.Say("not sent: %v", err)
	return nil
}

func (t story) refund(ctx context.Context) error {
	fmt.Println("4. South refunds its first order, which makes room.")
	err := t.south.CompensateEffect(ctx, "order-1", engine.Reason("returned"))
	if err == nil {
		_, err = await(ctx, t.south, "order-1", engine.EffectCompensated)
	}
	if err == nil {
		err = t.south.RetryEffect(ctx, "order-2")
	}
	if err == nil {
		_, err = await(ctx, t.south, "order-2", engine.EffectSucceeded)
	}
	return err
}

func (t story) audit(ctx context.Context) error {
	var spent int64
	for tenant := range limits {
		mandates, err := t.app.Adapters.Tenant(tenant).ListMandates(ctx)
		if err != nil {
			return err
		}
		spent += mandates[0].Spent
	}
	charges := len(t.stripe.Objects(fakestripe.Intent))
	fmt.Printf("Stripe made %d charges and holds %d. The ledger says %d.\n", charges, t.stripe.Balance(), spent)
	if charges != 3 || spent != 70_00 || t.stripe.Balance() != spent {
		return errors.New("there should be 3 charges, and 7000 on both sides")
	}
	return nil
}
