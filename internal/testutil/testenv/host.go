package testenv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/reconcile"
)

// Vault is a host's secrets, by "tenant/alias".
type Vault struct {
	secrets sync.Map
}

// Put stores a secret of the default tenant's.
func (v *Vault) Put(alias, value string) { v.PutFor("default", alias, adapters.NewSecret(value)) }

func (v *Vault) PutFor(tenant, alias string, s adapters.Secret) { v.secrets.Store(tenant+"/"+alias, s) }

func (v *Vault) Remove(alias string) { v.secrets.Delete("default/" + alias) }

func (v *Vault) Check(ctx context.Context, tenant, alias string) error {
	_, err := v.Fetch(ctx, tenant, alias)
	return err
}

func (v *Vault) Fetch(_ context.Context, tenant, alias string) (adapters.Secret, error) {
	stored, _ := v.secrets.Load(tenant + "/" + alias)
	if s, ok := stored.(adapters.Secret); ok {
		return s, nil
	}
	return adapters.Secret{}, fmt.Errorf("secret %q is missing: %w", alias, engine.ErrNotFound)
}

// Host is a worker that runs an adapter and serves its webhook.
type Host struct {
	*Env
	*adapters.Registry

	Vault      *Vault
	Engine     *engine.Engine
	Reconciler *reconcile.Reconciler
	URL        string
	Logs       *observer.ObservedLogs

	answers bytes.Buffer
}

// Host starts a Host. Its effects are retried at once.
func (r *Env) Host(cfg adapters.Config, a adapters.Adapter) *Host {
	r.T.Helper()
	h := &Host{Env: r, Vault: &Vault{}}
	if cfg.Secrets == nil {
		cfg.Secrets = h.Vault
	}
	core, logs := observer.New(zap.DebugLevel)
	h.Logs, h.Engine = logs, r.Engine(engine.Config{Logger: zap.New(core)})
	h.Registry, h.Reconciler = adapters.New(h.Engine, cfg), Trusting(h.Engine)
	a.Options = append([]engine.EffectOption{QuickRetry}, a.Options...)
	require.NoError(r.T, h.Register(r.Ctx, a))
	mux := http.NewServeMux()
	require.NoError(r.T, h.Reconciler.MountWebhooks(mux))
	server := httptest.NewServer(mux)
	r.T.Cleanup(server.Close)
	h.URL = server.URL
	require.NoError(r.T, h.Engine.Start(r.Ctx))
	return h
}

// Vouched returns the adapter with a certificate that it has not earned, which saves a test the suite's time.
func Vouched(a adapters.Adapter) adapters.Adapter {
	a.Certify = func(context.Context) (adapters.Certificate, error) { return CertificateFor(a.Driver.Descriptor()), nil }
	return a
}

// CertificateFor returns a fresh, passing certificate.
func CertificateFor(d adapters.Descriptor) adapters.Certificate {
	return adapters.Certificate{Adapter: d.ID, Digest: d.Digest(), IssuedAt: time.Now(), Evidence: "a test", Checks: []adapters.Check{{Name: "none"}}}
}

// TurnOn installs and enables an installation of the default tenant's.
func (h *Host) TurnOn(in adapters.Installation) {
	h.T.Helper()
	require.NoError(h.T, h.Install(h.Ctx, in))
	require.NoError(h.T, h.Enable(h.Ctx, cmp.Or(in.ID, in.Adapter), "tester"))
}

// Send enqueues an effect from JSON.
func (r *Env) Send(effect, id, input string) {
	r.T.Helper()
	_, err := engine.NewEffect[json.RawMessage, json.RawMessage](effect).Enqueue(r.Ctx, r.Client, id, json.RawMessage(input))
	require.NoError(r.T, err)
}

// Post delivers a webhook, and returns the answer's status and text.
func (h *Host) Post(path string, header http.Header, body []byte) string {
	h.T.Helper()
	req, err := http.NewRequestWithContext(h.Ctx, http.MethodPost, h.URL+path, bytes.NewReader(body))
	require.NoError(h.T, err)
	req.Header, req.Close = header, true
	resp, err := http.DefaultClient.Do(req)
	require.NoError(h.T, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(h.T, err)
	h.answers.Write(text)
	return fmt.Sprintf("%d %s", resp.StatusCode, bytes.TrimSpace(text))
}

// Ask runs a pass in which every unknown effect is due, and returns its counts.
func (h *Host) Ask() reconcile.Counts {
	h.T.Helper()
	h.Exec(`UPDATE towpath.effect SET checked_at = NULL WHERE status = 'unknown'`)
	counts, err := h.Reconciler.RunAllTenants(h.Ctx)
	require.NoError(h.T, err)
	return counts
}

// RequireHidden fails if a secret is in any table, log line or answer to a webhook.
func (h *Host) RequireHidden(secrets ...string) {
	h.T.Helper()
	seen := bytes.NewBufferString(h.answers.String() + Value[string](h.Env, `
		SELECT string_agg(query_to_xml(format('SELECT t::text FROM %I.%I t', schemaname, tablename), false, false, '')::text, '')
		FROM pg_tables WHERE schemaname = $1`, h.Schema))
	for _, line := range h.Logs.All() {
		fmt.Fprint(seen, line.Message, line.ContextMap())
	}
	require.Contains(h.T, seen.String(), "towpath_effect", "the tables were not read")
	for _, secret := range secrets {
		require.NotContains(h.T, seen.String(), secret)
	}
}
