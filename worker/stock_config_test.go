//go:build unix

package worker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/fakehttp"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func (w *world) stockWith(t *testing.T, config string, env ...string) *process {
	t.Helper()
	path := filepath.Join(t.TempDir(), "towpath.toml")
	require.NoError(t, os.WriteFile(path, []byte(config), 0o600))
	return w.spawnProgram(build(t, "worker"), env, "--config", path, "--listen", "127.0.0.1:0")
}

func TestTheStockWorkerRefusesToSendASigningKeyAsAPassword(t *testing.T) {
	t.Parallel()
	receiver, err := fakehttp.Start()
	require.NoError(t, err)
	defer receiver.Close()
	w := newWorld(t)
	p := w.stockWith(t, fmt.Sprintf(`
		[http.crm]
		url = %q
		[smtp.crm]
		url = "smtp://127.0.0.1:1"
		from = "shop@example.com"
		username = "shop"`, receiver.URL), "TOWPATH_SECRET_CRM="+receiver.Secret)
	w.Until("the worker has said something", func() bool { return p.stderr.String() != "" })
	require.Contains(t, p.stderr.String(), `[smtp.crm]: its password is the secret "crm", which is also the signing key of [http.crm]`)
	require.NotZero(t, p.status())
}

func TestATenantThatNoRunningWorkersFileListsIsNotServed(t *testing.T) {
	t.Parallel()
	receiver, err := fakehttp.Start()
	require.NoError(t, err)
	defer receiver.Close()
	w := newWorld(t)
	start := func(tenants string) *process {
		return w.stockWith(t, fmt.Sprintf("[http.crm]\nurl = %q\ntenants = %s", receiver.URL, tenants),
			"TOWPATH_SECRET_CRM="+receiver.Secret, "TOWPATH_SECRET_ACME__CRM="+receiver.Secret).ready()
	}
	send := func(id string) *engine.EffectInfo {
		w.Send("http.crm", id, `{"payload": {"body": 1}}`)
		var info *engine.EffectInfo
		w.Until(id+" is sent or held", func() bool {
			info, err = w.Client.GetEffect(w.Ctx, id)
			return err == nil && (info.Status == engine.EffectSucceeded || info.Status == engine.EffectHeld)
		})
		return info
	}

	// In a rolling deploy, or beside a worker with another file, either worker may take the effect.
	old := start(`["default", "acme"]`)
	start(`["acme"]`)
	for i := range 10 {
		require.Equal(t, engine.EffectSucceeded, send(fmt.Sprint("during-", i)).Status)
	}
	old.stop()
	after := send("after")
	require.Equal(t, engine.EffectHeld, after.Status)
	require.Contains(t, after.Note, "no running worker's config lists it")
	require.Len(t, receiver.Calls(), 10)

	rolledBack := start(`["default", "acme"]`)
	w.Effect("after", engine.EffectSucceeded)
	rolledBack.stop()

	// An operator's choice stands.
	require.Equal(t, engine.EffectHeld, send("chosen").Status)
	vault := &testenv.Vault{}
	vault.Put("crm", receiver.Secret)
	require.NoError(t, adapters.New(w.Client, adapters.Config{Secrets: vault}).Enable(w.Ctx, "http.crm", "ann"))
	w.Effect("chosen", engine.EffectSucceeded)
}
