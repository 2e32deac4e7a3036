package adaptertest

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/adapters"
)

func (s sender) queryChecks() []check {
	return []check{
		{"a query finds a call whose reply was lost", s.queryApplied},
		{"a query does not find a call that was turned away", s.queryUnapplied},
		{"a query that cannot connect says nothing", s.queryUnreachable},
	}
}

// query asks about a call as the boundary would, and returns no outcome for "ask later".
func (s sender) query(ctx context.Context, call adapters.Call, resourceID string, sentAt time.Time) (adapters.Outcome, error) {
	querier, ok := s.driver.(adapters.Querier)
	if !ok {
		return "", errors.New("the driver is no Querier")
	}
	received, applied := s.sandbox.Count(call.Key)
	answer, err := querier.Query(ctx, adapters.Query{
		EffectID: call.EffectID, Key: call.Key, Attempt: 1, FirstSentAt: sentAt, Deadline: time.Now(), ResourceID: resourceID,
		Compensation: s.compensating, Destination: call.Destination, Secret: call.Secrets[s.d.Query.Slot],
	})
	if err != nil || !slices.Contains(s.d.Query.Outcomes, answer.Outcome) {
		answer.Outcome = ""
	}
	return answer.Outcome, s.counted(call, received, applied)
}

func (s sender) queryApplied(ctx context.Context) error {
	sentAt := time.Now()
	call, resourceID, err := s.appliedCall(ctx)
	if err != nil {
		return err
	}
	outcome, err := s.query(ctx, call, resourceID, sentAt)
	return errors.Join(err, s.answered(outcome, adapters.Succeeded))
}

// appliedCall makes a call that a query could be asked about.
func (s sender) appliedCall(ctx context.Context) (call adapters.Call, resourceID string, err error) {
	if !s.d.Query.NeedsReference {
		call, err = s.meet(ctx, LoseReply, unknown, 1)
		return call, "", err
	}
	if call, err = s.prepare(ctx, Accept); err != nil {
		return call, "", err
	}
	send, err := s.method()
	if err != nil {
		return call, "", err
	}
	reply, _ := send(ctx, call) // another check judges that
	if reply.ResourceID == "" {
		err = errors.New("its query needs a reference, but a call gave none")
	}
	return call, reply.ResourceID, err
}

func (s sender) queryUnapplied(ctx context.Context) error {
	if s.d.Query.NeedsReference { // such a call has none, and is never asked about
		return nil
	}
	sentAt := time.Now()
	call, err := s.meet(ctx, Busy, retried, 0)
	if err != nil {
		return err
	}
	outcome, err := s.query(ctx, call, "", sentAt)
	return errors.Join(err, s.answered(outcome, adapters.NotApplied))
}

func (s sender) queryUnreachable(ctx context.Context) error {
	sentAt := time.Now()
	call, resourceID, err := s.appliedCall(ctx)
	if err != nil {
		return err
	}
	return withNobodyAt(ctx, call.Destination, func(nowhere adapters.Destination) error {
		call.Destination = nowhere
		outcome, err := s.query(ctx, call, resourceID, sentAt)
		return errors.Join(err, s.answered(outcome, ""))
	})
}

// answered expects the truth if the contract lists it, and otherwise silence.
func (s sender) answered(got, truth adapters.Outcome) error {
	if !slices.Contains(s.d.Query.Outcomes, truth) {
		truth = ""
	}
	if got != truth {
		return fmt.Errorf("the driver answered %q, not %q", got, truth)
	}
	return nil
}

func (s sender) webhooks(ctx context.Context) error {
	reader, reads := s.driver.(adapters.WebhookReader)
	sandbox, signs := s.sandbox.(WebhookSandbox)
	if !reads || !signs {
		return errors.New("the driver is no WebhookReader, or the sandbox is no WebhookSandbox")
	}
	call, err := s.meet(ctx, LoseReply, unknown, 1)
	if err != nil {
		return err
	}
	read := func(all http.Header, body []byte, secret adapters.Secret) (adapters.Notice, error) {
		declared := http.Header{}
		for _, name := range s.d.Webhook.SignatureHeaders {
			declared[http.CanonicalHeaderKey(name)] = all.Values(name)
		}
		return reader.ReadWebhook(declared, body, secret)
	}

	header, body, secret := sandbox.Webhook(call.Key, time.Now())
	n, err := read(header, body, secret)
	switch {
	case err != nil:
		return fmt.Errorf("a genuine delivery was refused: %w", err)
	case n.EffectID != call.EffectID || n.Key != call.Key || n.Outcome != adapters.Succeeded:
		return errors.New("a genuine delivery was not read as that call's success")
	case n.DeliveryID == "" || !slices.Contains(s.d.Webhook.Events, n.EventType):
		return errors.New("a genuine delivery was read with no id, or as an event that the contract does not list")
	}

	var errs []error
	refuses := func(what string, header http.Header, body []byte, secret adapters.Secret) {
		if _, err := read(header, body, secret); !errors.Is(err, adapters.ErrBadCredential) {
			errs = append(errs, fmt.Errorf("a delivery %s did not give ErrBadCredential", what))
		}
	}
	refuses("with no signature", nil, body, secret)
	refuses("whose body was changed", header, append(slices.Clone(body), ' '), secret)
	refuses("under another secret", header, body, adapters.NewSecret("whsec_"+base64.StdEncoding.EncodeToString([]byte(call.Key))))
	header, body, secret = sandbox.Webhook(call.Key, time.Now().Add(-24*time.Hour))
	refuses("that was signed a day ago", header, body, secret)
	return errors.Join(errs...)
}
