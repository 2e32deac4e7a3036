package stripeadapter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/stripe/stripe-go/v85"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
)

// What an object's metadata says of its effect. The attempt is not among it,
// since Stripe refuses a key that comes again with other parameters.
const (
	metaKey    = "towpath_key"
	metaEffect = "towpath_effect_id"
)

func metadata(call adapters.Call, own map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, own)
	all[metaKey], all[metaEffect] = call.Key, call.EffectID
	return all
}

// object is a PaymentIntent or a Refund.
type object struct {
	ID       string            `json:"id"`
	Status   string            `json:"status"`
	Metadata map[string]string `json:"metadata"`
}

func ofIntent(pi *stripe.PaymentIntent) object { return object{pi.ID, string(pi.Status), pi.Metadata} }
func ofRefund(r *stripe.Refund) object         { return object{r.ID, string(r.Status), r.Metadata} }

// A PaymentIntent is left in this status when Stripe refuses to confirm it, as for a mandate that a dispute has ended.
// Nobody confirms it later.
const unconfirmed = "requires_confirmation"

// outcome is empty while the money may yet move.
func (o object) outcome() adapters.Outcome {
	switch o.Status {
	case "succeeded":
		return adapters.Succeeded
	case "requires_payment_method", unconfirmed, "canceled", "failed":
		return adapters.NotApplied
	}
	return ""
}

func (o object) failure() *engine.Error {
	return engine.NewError("stripe_"+o.Status, fmt.Sprintf("%s did not go through: its status is %s", o.ID, o.Status))
}

// failedForGood is false of a PaymentIntent that somebody could still pay with another method.
func (o object) failedForGood() bool { return o.Status == "canceled" || o.Status == "failed" }

func (o object) reply() (adapters.Reply, error) {
	reply := adapters.Reply{ResourceID: o.ID}
	switch o.outcome() {
	case adapters.Succeeded:
		return reply, nil
	case adapters.NotApplied:
		return reply, engine.Permanent(o.failure())
	}
	return reply, engine.Unknown(fmt.Errorf("%s has not ended yet: its status is %q", o.ID, o.Status))
}

// replyNow is reply for an answer that Stripe may have kept from an earlier attempt, and so may be out of date.
func (o object) replyNow(resp *stripe.APIResponse, retrieve func(id string) (object, error)) (adapters.Reply, error) {
	if !replayed(resp) || o.outcome() == adapters.NotApplied {
		return o.reply()
	}
	now, err := retrieve(o.ID) // even a success may not have lasted, if it is a refund's
	if err != nil {
		return adapters.Reply{ResourceID: o.ID}, engine.Unknown(fmt.Errorf("look at how %s stands now: %w", o.ID, readError(err)))
	}
	return now.reply()
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func (p Payment) check() error {
	if p.PaymentMethod == "" {
		return errors.New("it has no payment_method")
	}
	for key := range p.Metadata {
		// A form cannot escape these, so such a key could be read as another, or as one of ours.
		if strings.ContainsAny(key, "[]") {
			return fmt.Errorf("the metadata key %.80q holds a square bracket, which Stripe does not allow", key)
		}
	}
	return nil
}

func (d driver) Execute(ctx context.Context, call adapters.Call) (adapters.Reply, error) {
	p, err := payload.DecodeStrictly[Payment](call.Payload)
	if err == nil {
		err = p.check()
	}
	if err != nil {
		return adapters.Reply{}, engine.Permanent(fmt.Errorf(`the payload is not like {"payment_method": "pm_1", "customer": "cus_1"}: %w`, err))
	}
	intents := d.client(call.Destination, call.Secrets[SlotKey]).V1PaymentIntents
	pi, err := intents.Create(ctx, &stripe.PaymentIntentCreateParams{
		Params: stripe.Params{IdempotencyKey: idempotencyHeader(call)},
		Amount: &call.Amount, Currency: &call.Currency, PaymentMethod: &p.PaymentMethod, Customer: optional(p.Customer),
		Description: optional(p.Description), ReceiptEmail: optional(p.ReceiptEmail), Metadata: metadata(call, p.Metadata),
		// Nobody is there to authenticate, so a payment that needs that is declined.
		Confirm: new(true), OffSession: new(true),
		AutomaticPaymentMethods: &stripe.PaymentIntentCreateAutomaticPaymentMethodsParams{Enabled: new(true), AllowRedirects: new("never")},
	})
	if err != nil {
		var reply adapters.Reply
		if refusal, ok := errors.AsType[*stripe.Error](err); ok && refusal.PaymentIntent != nil {
			reply.ResourceID = refusal.PaymentIntent.ID
		}
		return reply, classify(call, err)
	}
	return ofIntent(pi).replyNow(pi.LastResponse, func(id string) (object, error) {
		pi, err := intents.Retrieve(ctx, id, nil)
		return ofIntent(pi), err
	})
}

func (d driver) Compensate(ctx context.Context, call adapters.Call) (adapters.Reply, error) {
	client := d.client(call.Destination, call.Secrets[SlotKey])
	intent, err := d.chargeOf(ctx, client, *call.Undoes)
	if err != nil {
		return adapters.Reply{}, err
	}
	refund, err := client.V1Refunds.Create(ctx, &stripe.RefundCreateParams{
		Params: stripe.Params{IdempotencyKey: idempotencyHeader(call)},
		// With the amount given, Stripe refuses if somebody has refunded a part, and the ledger stays right.
		PaymentIntent: &intent, Amount: &call.Amount, Metadata: metadata(call, nil),
	})
	if err != nil {
		return adapters.Reply{}, classify(call, err)
	}
	return ofRefund(refund).replyNow(refund.LastResponse, func(id string) (object, error) {
		refund, err := client.V1Refunds.Retrieve(ctx, id, nil)
		return ofRefund(refund), err
	})
}

// chargeOf looks for the PaymentIntent if whoever resolved the charge did not name it.
func (d driver) chargeOf(ctx context.Context, client *stripe.Client, charge adapters.Original) (string, error) {
	if charge.ResourceID != "" {
		return charge.ResourceID, nil
	}
	found, err := find(intentsIn(ctx, client, d.createdFor(charge.FirstSentAt, charge.Deadline)), adapters.Query{Key: charge.Key})
	switch {
	case err != nil:
		return "", engine.NotApplied(fmt.Errorf("look for the charge to refund: %w", err))
	case found.Outcome != adapters.Succeeded:
		return "", engine.Permanent(errors.New("there is no charge for this effect at Stripe, so there is nothing to refund"))
	}
	return found.ResourceID, nil
}
