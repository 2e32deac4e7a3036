package adapters

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Ledger holds a host's callbacks for money. Any of them may be repeated after a
// crash, so each must be keyed by the tenant and the effect's id.
type Ledger struct {
	// Check says whether a mandate can be used for a currency just now. With an error, effects are held.
	Check func(ctx context.Context, tenant, mandate, currency string) error
	// Reserve is asked before each attempt. With an error the effect is held, unless
	// that matches [ErrOverLimit] or is marked [engine.Permanent]: then it is a dead letter.
	//
	// A reservation has lapsed once its effect is cancelled, or is a dead letter
	// that is known not to have happened. If that is retried, Reserve is asked again.
	Reserve func(ctx context.Context, s Spend) error
	// Settle records a call that went through. It is tried until it works, and must not
	// depend on a reservation or on the mandate's being valid still: the money has moved.
	Settle func(ctx context.Context, s Spend) error
	// Refund records, in the same way, that a settled call was compensated.
	Refund func(ctx context.Context, s Spend) error
	// RefundFailed records that a compensation which had succeeded has failed since, so the money is spent after
	// all. It may come before Refund, which must then do nothing. It is optional: the compensation is flagged anyway.
	RefundFailed func(ctx context.Context, s Spend) error
}

// Spend is what one effect costs.
type Spend struct {
	Tenant      string
	EffectID    string // in a refund, that of the effect which spent
	InputDigest string
	Mandate     string
	Currency    string // in lower case
	Amount      int64
}

// ErrOverLimit matches the error of an effect that its mandate has no room for. Nothing was sent.
var ErrOverLimit error = errOverLimit

var errOverLimit = &fault.Error{Code: "over_limit", Message: "over the mandate's limit"}

func spendOf(e effects.Effect, v envelope) Spend {
	s := Spend{Tenant: e.Tenant, EffectID: e.ID, InputDigest: hex.EncodeToString(e.Digest), Mandate: v.Mandate, Currency: v.Currency, Amount: v.Amount}
	if e.Compensates != 0 {
		s.EffectID = e.OriginalID
	}
	return s
}

func (b *boundary) reserve(ctx context.Context, e effects.Effect, r request) error {
	if err := r.installation.afford(r.envelope); err != nil || r.Mandate == "" {
		return err
	}
	ledger := b.cfg.Ledger
	if ledger.Reserve == nil || ledger.Settle == nil {
		return fault.New(errPolicy, "the host has no Ledger.Reserve and Ledger.Settle, so nothing may be spent")
	}
	if reasons := b.mandateObstacles(ctx, e.Tenant, r.installation); len(reasons) > 0 {
		return r.notReady(reasons)
	}
	return ledger.Reserve(ctx, spendOf(e, r.envelope))
}

// settle is the sixth step. It goes by the envelope alone, whatever has become of the installation.
func (b *boundary) settle(ctx context.Context, e effects.Effect) ([]byte, error) {
	v, invalid := openEnvelope(e, b.d.ID)
	if invalid != nil || v.Amount < 1 || v.Mandate == "" {
		// The boundary never sent this one, and it names nothing to settle: a person said that it succeeded.
		return []byte(e.Output), nil //nolint:nilerr // trying again would never help
	}
	record := b.cfg.Ledger.Settle
	if e.Compensates != 0 {
		record = b.cfg.Ledger.Refund
	}
	if record == nil {
		return nil, errors.New("the host's Ledger has no callback for it")
	}
	if err := record(ctx, spendOf(e, v)); err != nil {
		return nil, err
	}
	// A person's result may lack the spending, or say it wrongly. The rest of it is kept as it is.
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(e.Output), &fields) != nil || fields == nil {
		fields = map[string]json.RawMessage{"output": json.RawMessage(e.Output)}
	}
	fields["amount"], fields["currency"], fields["mandate"] = encode(v.Amount), encode(v.Currency), encode(v.Mandate)
	return json.Marshal(fields)
}

// takeBackRefund corrects the ledger if a call that has failed for good is a refund that counted as made.
// With an error the provider delivers its notice again, and that comes here again.
func (b *boundary) takeBackRefund(ctx context.Context, e effects.Effect, reference string) error {
	if e.Compensates == 0 || !b.d.Spends || b.cfg.Ledger.RefundFailed == nil {
		return nil
	}
	which := e.Again()
	which.Input = true
	e, err := b.stores.Effects.Load(ctx, which)
	if err != nil || !e.SucceededAs(reference) {
		return err
	}
	v, invalid := openEnvelope(e, b.d.ID)
	if invalid != nil || v.Amount < 1 || v.Mandate == "" {
		return nil //nolint:nilerr // it names nothing to record, as when retention has taken its input
	}
	return b.cfg.Ledger.RefundFailed(ctx, spendOf(e, v))
}
