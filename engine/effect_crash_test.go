package engine_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestEffectWhoseWorkerIsKilledInMidCallIsCheckedAndNotRepeated(t *testing.T) {
	t.Parallel()
	charge := engine.NewEffect[string, string]("charge", testenv.QuickRetry)
	post := func(url string) func(context.Context, string) (string, error) {
		return func(ctx context.Context, in string) (string, error) {
			req, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(in))
			resp, err := engine.DoHTTP(nil, req)
			return string(resp.Body), err
		}
	}
	if schema, url, isVictim := strings.Cut(os.Getenv("TOWPATH_TEST_CHARGER"), " "); isVictim {
		e, err := engine.New(pgtest.Pool(t), engine.Config{Schema: schema})
		require.NoError(t, err)
		charge.Handle(e, post(url))
		require.NoError(t, e.Start(t.Context()))
		_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed, or its parent is gone
		os.Exit(1)
	}

	r := testenv.New(t)
	var charged atomic.Int32
	url := providerURL(t, func(w http.ResponseWriter, req *http.Request) {
		charged.Add(1)
		answerNever(w, req)
	})
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "DATABASE_URL="+pgtest.URL(), "TOWPATH_TEST_CHARGER="+r.Schema+" "+url)
	stdin, err := victim.StdinPipe()
	require.NoError(t, err)
	defer stdin.Close()
	require.NoError(t, victim.Start())
	ref := r.Enqueue(charge, "c")
	r.Until("the provider has the money", func() bool { return charged.Load() == 1 })
	require.NoError(t, victim.Process.Kill())
	require.ErrorContains(t, victim.Wait(), "killed")

	r.Worker(func(e *engine.Engine) {
		charge.Handle(e, post(url)).Check(func(context.Context, string) (string, error) { return "ch_1", nil })
	})
	r.Effect("c", engine.EffectUnknown)
	attempts, err := r.Client.EffectAttempts(r.Ctx, "c")
	require.NoError(t, err)
	require.Len(t, attempts, 1)
	require.Zero(t, attempts[0].EndedAt)

	counts, err := reconcile.New(r.Client, reconcile.Config{}).Run(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, reconcile.Counts{Succeeded: 1}, counts)
	got, err := ref.Wait(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, "ch_1", got)
	r.Idle()
	require.EqualValues(t, 1, charged.Load())
}
