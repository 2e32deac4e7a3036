package stripeadapter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/stripe/stripe-go/v85"
	"github.com/stripe/stripe-go/v85/webhook"

	"github.com/towpath-dev/towpath/adapters"
)

const signatureHeader = "Stripe-Signature"

// ReadWebhook reads only fields that every API version has, so the endpoint's version need not be stripe-go's.
func (driver) ReadWebhook(header http.Header, body []byte, secret adapters.Secret) (adapters.Notice, error) {
	if err := webhook.ValidatePayload(body, header.Get(signatureHeader), secret.Reveal()); err != nil {
		return adapters.Notice{}, fmt.Errorf("%w: %w", adapters.ErrBadCredential, err)
	}
	var event struct {
		ID      string          `json:"id"`
		Type    string          `json:"type"`
		Created json.RawMessage `json:"created"`
		Data    struct {
			Object json.RawMessage `json:"object"`
		} `json:"data"`
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return adapters.Notice{}, err
	}
	// A Charge has a copy of its PaymentIntent's metadata, and other objects have other shapes.
	disputed := event.Type == "charge.dispute.created"
	if !disputed && !strings.HasPrefix(event.Type, "payment_intent.") && !strings.HasPrefix(event.Type, "refund.") {
		return adapters.Notice{}, nil
	}
	var o struct {
		object

		Intent string `json:"payment_intent"` // of a dispute, which has none of its metadata
	}
	var created int64
	if err := errors.Join(json.Unmarshal(event.Data.Object, &o), json.Unmarshal(event.Created, &created)); err != nil {
		return adapters.Notice{}, err
	}
	n := adapters.Notice{DeliveryID: event.ID, EventType: event.Type, OccurredAt: time.Unix(created, 0), Disputed: disputed}
	if disputed {
		n.ResourceID = o.Intent
		return n, nil
	}
	n.Outcome, n.ResourceID, n.EffectID, n.Key = o.outcome(), o.ID, o.Metadata[metaEffect], o.Metadata[metaKey]
	if o.failedForGood() {
		n.Failure = o.failure()
	}
	return n, nil
}

// Query lists by creation time. Stripe's search can lag by an hour, so finding nothing there would prove nothing.
func (d driver) Query(ctx context.Context, q adapters.Query) (adapters.Answer, error) {
	client := d.client(q.Destination, q.Secret)
	if q.ResourceID != "" {
		// That it failed would not settle the matter, since an earlier request may have made another.
		if o, err := retrieve(ctx, client, q); err == nil && o.Metadata[metaKey] == q.Key && o.outcome() != adapters.NotApplied {
			return adapters.Answer{Outcome: o.outcome(), Reply: adapters.Reply{ResourceID: o.ID}}, nil
		}
	}
	created := d.createdFor(q.FirstSentAt, q.Deadline)
	if q.Compensation {
		return find(refundsIn(ctx, client, created), q)
	}
	return find(intentsIn(ctx, client, created), q)
}

func retrieve(ctx context.Context, client *stripe.Client, q adapters.Query) (object, error) {
	if q.Compensation {
		refund, err := client.V1Refunds.Retrieve(ctx, q.ResourceID, nil)
		return ofRefund(refund), err
	}
	pi, err := client.V1PaymentIntents.Retrieve(ctx, q.ResourceID, nil)
	return ofIntent(pi), err
}

// createdFor is when Stripe may have made an object for requests that were sent between
// two times. It leaves room for a difference between the database's clock and Stripe's.
func (d driver) createdFor(from, to time.Time) *stripe.RangeQueryParams {
	const margin = 10 * time.Minute
	to = to.Add(d.Descriptor().Query.Lag)
	return &stripe.RangeQueryParams{GreaterThanOrEqual: from.Add(-margin).Unix(), LesserThanOrEqual: to.Add(margin).Unix()}
}

func pages() stripe.ListParams { return stripe.ListParams{Limit: new(int64(100))} }

func intentsIn(ctx context.Context, client *stripe.Client, created *stripe.RangeQueryParams) iter.Seq2[object, error] {
	return objects(client.V1PaymentIntents.List(ctx, &stripe.PaymentIntentListParams{ListParams: pages(), CreatedRange: created}).All(ctx), ofIntent)
}

func refundsIn(ctx context.Context, client *stripe.Client, created *stripe.RangeQueryParams) iter.Seq2[object, error] {
	return objects(client.V1Refunds.List(ctx, &stripe.RefundListParams{ListParams: pages(), CreatedRange: created}).All(ctx), ofRefund)
}

func objects[T any](list stripe.Seq2[T, error], of func(T) object) iter.Seq2[object, error] {
	return func(yield func(object, error) bool) {
		for item, err := range list {
			if err != nil {
				yield(object{}, readError(err))
				return
			}
			if !yield(of(item), nil) {
				return
			}
		}
	}
}

// find says "not applied" only once it has seen every page, and nothing with the key that could yet succeed.
// If it saw the call fail, it says that too: Stripe may have forgotten the key, and would then debit again.
func find(all iter.Seq2[object, error], q adapters.Query) (adapters.Answer, error) {
	var failed object
	pending := false
	for o, err := range all {
		switch {
		case err != nil:
			return adapters.Answer{}, err
		case o.Metadata[metaKey] != q.Key:
		case o.outcome() == adapters.Succeeded:
			return adapters.Answer{Outcome: adapters.Succeeded, Reply: adapters.Reply{ResourceID: o.ID}}, nil
		case o.outcome() == "":
			pending = true
		case failed.ID == "": // the newest
			failed = o
		}
	}
	switch {
	case pending, mayStillBeCarriedOut(q, failed):
		return adapters.Answer{}, nil
	case failed.ID != "":
		return adapters.Answer{Outcome: adapters.NotApplied, Failure: failed.failure()}, nil
	}
	return adapters.Answer{Outcome: adapters.NotApplied}, nil
}

// mayStillBeCarriedOut is true after a 500, which Stripe may complete at any later time, unless that very request
// is seen to have failed. With more than one attempt, what has failed may be an earlier one's.
func mayStillBeCarriedOut(q adapters.Query, failed object) bool {
	if q.Error == nil || q.Error.Code != codeKept500 {
		return false
	}
	return failed.ID == "" || failed.Status == unconfirmed || q.Attempt > 1
}
