package adapters

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/towpath-dev/towpath/engine"
)

// Driver speaks a provider's protocol. As its descriptor says, it is also a
// [Compensator], a [Querier] and a [WebhookReader].
type Driver interface {
	Descriptor() Descriptor

	// Execute makes the call once, to Call.Destination and nowhere else. It marks an
	// error with [engine.NotApplied], [engine.RetryAfter] or [engine.Permanent] only
	// if it is sure. A Reply's ResourceID is kept even with an error.
	Execute(ctx context.Context, call Call) (Reply, error)
}

// Compensator undoes the call named in Call.Undoes, by the same rules as Execute.
type Compensator interface {
	Compensate(ctx context.Context, call Call) (Reply, error)
}

// Querier asks a provider what became of a call. An error, or no outcome, means "ask later".
type Querier interface {
	Query(ctx context.Context, q Query) (Answer, error)
}

// WebhookReader reads a provider's deliveries.
type WebhookReader interface {
	// ReadWebhook checks the raw body's signature and age before anything else, and
	// wraps [ErrBadCredential] if either fails. For a delivery about anything
	// but a call of Towpath's it returns an empty Notice.
	ReadWebhook(header http.Header, body []byte, secret Secret) (Notice, error)
}

// ErrBadCredential means that a delivery's signature or age is wrong, or that the provider refused a query's secret.
var ErrBadCredential = errors.New("not authentic")

// Call is one attempt that the boundary has let through.
type Call struct {
	Tenant, EffectID string
	Effect           string // its name
	Key              string // for the provider's idempotency; the same on every attempt
	Attempt          int
	// Earlier holds the errors of the attempts before this one. Each of those is known not to have been applied.
	Earlier []*engine.Error

	Destination Destination
	Secrets     map[string]Secret // by slot, for that destination only
	Payload     json.RawMessage
	Amount      int64
	Currency    string // in lower case

	Undoes *Original // in a compensation
}

// Original is the call that a compensation undoes.
type Original struct {
	Key        string
	ResourceID string // empty if whoever resolved the call gave none
	// It was sent between these times.
	FirstSentAt, Deadline time.Time
}

// Reply is what is kept of a provider's answer.
type Reply struct {
	// ResourceID is the provider's own id for the call, of at most 150 bytes. It is optional.
	ResourceID string
	// Output becomes the [Result]'s. It is optional.
	Output json.RawMessage
}

// Query is all that a driver learns of an unknown effect, which is never its payload.
type Query struct {
	EffectID, Key string
	InputDigest   string
	Attempt       int
	// Its attempts were sent between these times.
	FirstSentAt, Deadline time.Time
	// ResourceID is what the last attempt returned, if anything.
	ResourceID   string
	Compensation bool
	// Error is what the last attempt ended with, if anything.
	Error *engine.Error

	Destination Destination
	Secret      Secret
}

// Answer is what a provider says became of a call, in reply to a [Query] or in a [Notice].
type Answer struct {
	Reply

	Outcome Outcome
	// Failure goes with [NotApplied], if the provider got the call and it failed, as a returned debit does. The effect
	// is then a dead letter with this error. A [Notice] has one only if its ResourceID can never succeed after this.
	Failure *engine.Error
}

// Notice is what a verified delivery says.
type Notice struct {
	Answer

	DeliveryID string // the same each time that the provider delivers it
	EventType  string
	// EffectID and Key are as the provider echoed them, and so is Attempt, if it did.
	EffectID, Key string
	Attempt       int
	OccurredAt    time.Time

	// Disputed says that the call which ResourceID names has been contested, as by a chargeback.
	// That flags its effect, and needs no Outcome, EffectID or Key.
	Disputed bool
}
