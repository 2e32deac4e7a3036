package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

// signIn returns the cookie of a new session of dana's.
func signIn(t *testing.T, handler http.Handler) edit {
	t.Helper()
	answer := ask(t, handler, http.MethodPost, "sign-in", "actor=dana&token="+token, header("Sec-Fetch-Site", "same-origin"))
	cookie, err := http.ParseSetCookie(answer.Header().Get("Set-Cookie"))
	require.NoError(t, err)
	return func(r *http.Request) {
		r.AddCookie(cookie)
		r.Header.Set("Sec-Fetch-Site", "same-origin")
	}
}

func TestACookieIsRefusedByEveryWorkerAfterSignOut(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	newWorker := func() http.Handler { return newConsole(t, r.Engine(engine.Config{}), console.Config{Token: token}) }
	first, second := newWorker(), newWorker()
	laptop, phone := signIn(t, first), signIn(t, first)
	require.Equal(t, http.StatusOK, ask(t, second, http.MethodGet, "queues", "", laptop).Code)

	for range 2 {
		require.Equal(t, http.StatusSeeOther, ask(t, first, http.MethodPost, "sign-out", "", laptop).Code)
	}
	for _, worker := range []http.Handler{first, second, newWorker()} {
		require.Equal(t, http.StatusUnauthorized, ask(t, worker, http.MethodGet, "queues", "", laptop).Code)
		require.Equal(t, http.StatusUnauthorized, ask(t, worker, http.MethodPost, "queues?id=effects", "do=pause", laptop).Code)
		require.Equal(t, http.StatusOK, ask(t, worker, http.MethodGet, "queues", "", phone).Code)
		require.Equal(t, http.StatusOK, ask(t, worker, http.MethodGet, "queues", "", signIn(t, worker)).Code)
	}
	require.Zero(t, testenv.Value[int](r, `SELECT count(*) FROM towpath.queue_action`))

	// Only a session's own sign-out is stored, and only until that session would be long over.
	r.Exec(`UPDATE towpath.sign_out SET expires_at = expires_at - interval '2 days'`)
	ask(t, first, http.MethodPost, "sign-out", "", header("Sec-Fetch-Site", "same-origin"))
	ask(t, first, http.MethodPost, "sign-out", "", phone)
	require.Equal(t, 1, testenv.Value[int](r, `SELECT count(*) FROM towpath.sign_out`))
}

func TestNobodyIsAdmittedOrToldOfASignOutWhileSignOutsCannotBeReached(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	worker := newConsole(t, r.Client, console.Config{Token: token})
	session := signIn(t, worker)
	r.Exec(`ALTER TABLE towpath.sign_out RENAME TO away`)

	require.Equal(t, http.StatusServiceUnavailable, ask(t, worker, http.MethodPost, "queues?id=effects", "do=pause", session).Code)
	require.Zero(t, testenv.Value[int](r, `SELECT count(*) FROM towpath.queue_action`))
	answer := ask(t, worker, http.MethodPost, "sign-out", "", session)
	require.Equal(t, http.StatusServiceUnavailable, answer.Code)
	require.Contains(t, answer.Body.String(), "a copy of its cookie would still work")
	require.Contains(t, answer.Header().Get("Set-Cookie"), console.SessionCookie(token)+"=; Max-Age=0")
}
