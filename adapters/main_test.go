package adapters_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestMain(m *testing.M) {
	if schema := os.Getenv(victimSchema); schema != "" {
		beVictim(schema)
	}
	pgtest.Main(m)
}

const (
	apiKey     = "sk_planted/+key&<7>"
	hookSecret = "whsec_plantedHookSecret"
)

// payDescriptor uses every part of a descriptor.
func payDescriptor() adapters.Descriptor {
	return adapters.Descriptor{
		ID: "pay", Version: "1", Effects: []string{"pay.charge", "pay.payout"},
		Destinations: []adapters.Destination{{Name: "api", URL: "https://api.pay.example"}, {Name: "files", URL: "https://files.pay.example"}},
		Slots:        []adapters.Slot{{Name: "key", Destination: "api"}, {Name: "upload", Destination: "files"}},
		Idempotent:   true, Compensates: true, Spends: true, Currencies: []string{"usd", "eur"},

		Reconciliation: adapters.ByWebhookAndQuery,
		Webhook: &adapters.WebhookContract{
			Provider: "payco", Events: []string{"done"}, Path: "/hooks/{tenantId}/pay", SignatureHeaders: []string{"signature"},
			Secret: "hook", Rotation: adapters.Rotation{Overlap: time.Hour, Proof: "a delivery"}, StaleAfter: time.Hour,
		},
		Query: &adapters.QueryContract{
			Provider: "payco", Outcomes: []adapters.Outcome{adapters.Succeeded, adapters.NotApplied}, Slot: "key",
			Every: time.Minute, Rotation: adapters.Rotation{Overlap: time.Hour, Proof: "a query"}, StaleAfter: time.Hour,
		},
	}
}

func payInstallation() adapters.Installation {
	return adapters.Installation{
		Adapter: "pay", Effects: []string{"pay.charge"}, Destinations: []string{"api"}, Secrets: map[string]string{"key": "pay_key"},
		Mandate: "budget", Currency: "USD", MaxAmount: 500,
	}
}

// payDriver does what each call's payload says.
type payDriver struct {
	d       adapters.Descriptor
	calls   chan adapters.Call
	queries chan adapters.Query
	stalls  chan func()
	answer  atomic.Pointer[func(adapters.Query) (adapters.Answer, error)]
}

func newPayDriver(edits ...func(*adapters.Descriptor)) *payDriver {
	p := &payDriver{d: payDescriptor(), calls: make(chan adapters.Call, 1000), queries: make(chan adapters.Query, 1000), stalls: make(chan func(), 1)}
	for _, edit := range edits {
		edit(&p.d)
	}
	return p
}

func (p *payDriver) Descriptor() adapters.Descriptor { return p.d }

func (p *payDriver) Execute(_ context.Context, call adapters.Call) (adapters.Reply, error) {
	p.calls <- call
	passStall(p.stalls)
	key := call.Secrets["key"].Reveal()
	reply := adapters.Reply{ResourceID: "ch_" + call.EffectID}
	var behaviour string
	_ = json.Unmarshal(call.Payload, &behaviour)
	switch {
	case behaviour == "fails, then nameless" && call.Attempt == 1:
		return reply, engine.NotApplied(errors.New("it failed"))
	case behaviour == "fails, then nameless":
		return adapters.Reply{}, errors.New("no answer")
	case call.Attempt > 1:
	case behaviour == "vague":
		return reply, fmt.Errorf("something about %s", key)
	case behaviour == "nameless":
		return adapters.Reply{}, errors.New("no answer")
	case behaviour == "declined":
		failure := engine.NewError("declined", "bad key "+url.QueryEscape(key))
		failure.Details, _ = json.Marshal(key)
		return reply, engine.Permanent(failure)
	case behaviour == "busy":
		return reply, engine.NotApplied(fmt.Errorf("Basic %s", base64.StdEncoding.EncodeToString([]byte("user:"+key))))
	case behaviour == "panic":
		panic(key)
	case behaviour == "echo":
		reply.ResourceID = key
		reply.Output, _ = json.Marshal(map[string]string{"you_sent": key, "kept": "yes"})
	}
	return reply, nil
}

func (p *payDriver) Compensate(_ context.Context, call adapters.Call) (adapters.Reply, error) {
	p.calls <- call
	return adapters.Reply{ResourceID: "re_" + call.Undoes.ResourceID}, nil
}

func (p *payDriver) Query(_ context.Context, q adapters.Query) (adapters.Answer, error) {
	p.queries <- q
	return (*p.answer.Load())(q)
}

func (p *payDriver) answers(outcome adapters.Outcome) {
	p.answer.Store(new(func(q adapters.Query) (adapters.Answer, error) {
		return adapters.Answer{Outcome: outcome, Reply: adapters.Reply{ResourceID: "ch_" + q.EffectID}}, nil
	}))
}

// ReadWebhook takes the secret itself for a signature, and a Notice for a body.
func (*payDriver) ReadWebhook(header http.Header, body []byte, secret adapters.Secret) (n adapters.Notice, err error) {
	if header.Get("Signature") != secret.Reveal() || header.Get("Cookie") != "" {
		return n, fmt.Errorf("%w: expected %s", adapters.ErrBadCredential, secret.Reveal())
	}
	if err = json.Unmarshal(body, &n); err != nil {
		err = fmt.Errorf("under %s: %w", secret.Reveal(), err)
	}
	return n, err
}

// shop is a host whose default tenant may spend 1,000 through the pay adapter.
type shop struct {
	*testenv.Host

	driver *payDriver
}

func newShop(t *testing.T, cfg adapters.Config, edits ...func(*adapters.Descriptor)) *shop {
	t.Helper()
	t.Parallel()
	s := &shop{driver: newPayDriver(edits...)}
	s.Host = testenv.New(t).Host(cfg, testenv.Vouched(adapters.Adapter{Driver: s.driver}))
	s.Vault.Put("pay_key", apiKey)
	s.Vault.Put("hook", hookSecret)
	require.NoError(t, s.SetMandate(s.Ctx, adapters.Mandate{ID: "budget", Currency: "usd", Limit: 1000}))
	s.TurnOn(payInstallation())
	return s
}

func chargeOf(behaviour string, amount int) string {
	return fmt.Sprintf(`{"destination": "api", "payload": %q, "amount": %d, "currency": "usd", "mandate": "budget"}`, behaviour, amount)
}

// charge enqueues a charge of 100, and waits for its status.
func (s *shop) charge(id, behaviour string, status engine.EffectStatus) *engine.EffectInfo {
	s.T.Helper()
	s.Send("pay.charge", id, chargeOf(behaviour, 100))
	return s.Effect(id, status)
}

func (s *shop) requireMandate(spent, reserved int64) {
	s.T.Helper()
	all, err := s.ListMandates(s.Ctx)
	require.NoError(s.T, err)
	require.Equal(s.T, [2]int64{spent, reserved}, [2]int64{all[0].Spent, all[0].Reserved}, "spent and reserved")
}

func (s *shop) health(signal string) adapters.Health {
	s.T.Helper()
	all, err := s.Health(s.Ctx)
	require.NoError(s.T, err)
	return all[slices.IndexFunc(all, func(h adapters.Health) bool { return h.Signal == signal })]
}
