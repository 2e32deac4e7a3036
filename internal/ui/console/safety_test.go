package console_test

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

type edit = func(*http.Request)

func header(name, value string) edit { return func(r *http.Request) { r.Header.Set(name, value) } }
func host(name string) edit          { return func(r *http.Request) { r.Host = name } }
func peer(address string) edit       { return func(r *http.Request) { r.RemoteAddr = address } }

// ask calls a handler as a local browser would, but for the edits. It opens no connection.
func ask(t *testing.T, handler http.Handler, method, page, form string, edits ...edit) *httptest.ResponseRecorder {
	t.Helper()
	r := httptest.NewRequestWithContext(t.Context(), method, mount+page, strings.NewReader(form))
	r.Host, r.RemoteAddr = "localhost:7420", "127.0.0.1:50000"
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, edit := range edits {
		edit(r)
	}
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	return w
}

func TestSafety(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	local, guarded := newConsole(t, r.Client, console.Config{}), newConsole(t, r.Client, console.Config{Token: token + "\n"})
	const queue = "queues?id=effects"
	pause := "do=pause&actor=mallory&once=" + console.Once()
	ownPage := header("Sec-Fetch-Site", "same-origin")
	changes := func() string {
		return testenv.Value[string](r, `WITH taken AS (DELETE FROM towpath.queue_action RETURNING actor) SELECT coalesce(string_agg(actor, ' '), '') FROM taken`)
	}

	t.Run("with no token only this machine's own requests are answered", func(t *testing.T) {
		for _, allowed := range []edit{host("LOCALHOST"), host("127.0.0.1:80"), host("[::1]:7420"), peer("[::1]:50000")} {
			require.Equal(t, http.StatusOK, ask(t, local, http.MethodGet, "queues", "", allowed).Code)
		}
		for name, refused := range map[string]edit{
			"another machine": peer("192.0.2.7:50000"), "a Unix socket": peer("@"),
			"a rebound name": host("shop.example:7420"), "a look-alike": host("localhost.shop.example"), "no name": host(""), "any address": host("0.0.0.0:7420"),
			"a proxy": header("X-Forwarded-For", "127.0.0.1"), "a standard proxy": header("Forwarded", "for=192.0.2.7"), "a gateway": header("Via", "1.1 edge"),
			"bare nginx": func(r *http.Request) { r.Proto, r.ProtoMinor = "HTTP/1.0", 0 },
		} {
			require.Equal(t, http.StatusForbidden, ask(t, local, http.MethodGet, "queues", "", refused).Code, name)
			require.Equal(t, http.StatusForbidden, ask(t, local, http.MethodPost, queue, pause, ownPage, refused).Code, name)
		}
		require.Empty(t, changes())
	})
	t.Run("a proxy on this machine needs the token", func(t *testing.T) {
		through := func(handler http.Handler) *user {
			target, err := url.Parse(strings.TrimSuffix(serve(t, handler), mount))
			require.NoError(t, err)
			return newUser(t, serve(t, httputil.NewSingleHostReverseProxy(target)))
		}
		through(local).try("").is(http.StatusForbidden).says("came through a proxy")
		through(guarded).try("").is(http.StatusUnauthorized).do("Sign in", "token", token).says("Needs a person")
	})
	t.Run("only the console's own pages can post", func(t *testing.T) {
		for name, refused := range map[string]edit{
			"another site": header("Sec-Fetch-Site", "cross-site"), "another port": header("Sec-Fetch-Site", "same-site"),
			"another origin": header("Origin", "http://localhost:8000"), "a sandbox": header("Origin", "null"), "no word": func(*http.Request) {},
		} {
			require.Equal(t, http.StatusForbidden, ask(t, local, http.MethodPost, queue, pause, refused).Code, name)
			require.Equal(t, http.StatusForbidden, ask(t, guarded, http.MethodPost, "sign-in", "actor=a&token="+token, refused).Code, name)
		}
		require.Equal(t, http.StatusOK, ask(t, local, http.MethodGet, queue+"&"+pause, "").Code)
		require.Equal(t, http.StatusMethodNotAllowed, ask(t, local, http.MethodPut, queue, pause, ownPage).Code)
		require.Equal(t, http.StatusRequestEntityTooLarge, ask(t, local, http.MethodPost, queue, pause+strings.Repeat("x", 17<<20), ownPage).Code)
		require.Empty(t, changes())
	})
	t.Run("every page and action needs a session, and read-only refuses every action", func(t *testing.T) {
		readOnly := newConsole(t, r.Client, console.Config{ReadOnly: true})
		for page, actions := range console.Actions() {
			require.Equal(t, http.StatusUnauthorized, ask(t, guarded, http.MethodGet, page+"?token="+token, "").Code, page)
			for _, do := range actions {
				require.Equal(t, http.StatusUnauthorized, ask(t, guarded, http.MethodPost, page+"?id=effects", "actor=a&do="+do, ownPage).Code, page)
				answer := ask(t, readOnly, http.MethodPost, page+"?id=effects", "actor=a&do="+do, ownPage)
				require.Equal(t, http.StatusForbidden, answer.Code, page)
				require.Contains(t, answer.Body.String(), "This console is read-only")
			}
		}
		require.Empty(t, changes())
	})
	t.Run("a sign-in names the actor", func(t *testing.T) {
		u := newUser(t, serve(t, guarded))
		page := u.try("queues", "tenant", "acme").is(http.StatusUnauthorized)
		page.submit("Sign in", "token", token).is(http.StatusBadRequest).says("Give your name").lacks(token)
		page = page.submit("Sign in", "actor", "Dana Ü", "token", token[1:]).is(http.StatusUnauthorized).says("not the console's token").lacks(token[1:])
		page = page.submit("Sign in", "token", " "+token+" ").is(http.StatusOK).says("Queues", "acme", "Dana Ü")
		u.send(http.MethodPost, u.address("queues", "id", "effects"), values([]string{"do", "pause", "actor", "mallory", "once", console.Once()})).is(http.StatusOK)
		require.Equal(t, "Dana Ü", changes())
		require.Empty(t, u.client.Jar.Cookies(u.address("/elsewhere")))
		page.submit("Sign out").is(http.StatusUnauthorized)
		u.try("queues").is(http.StatusUnauthorized)

		for _, next := range []string{"//shop.example", "https://shop.example/runs", `\\shop.example`, "../admin"} {
			answer := ask(t, guarded, http.MethodPost, "sign-in", values([]string{"actor", "a", "token", token, "next", next}).Encode(),
				ownPage, header("Origin", "https://ops.example"), host("ops.example"), peer("192.0.2.7:50000"))
			require.Equal(t, "./", answer.Header().Get("Location"))
			require.Regexp(t, `^towpath_session_.{8}=.*; HttpOnly; Secure; SameSite=Lax$`, answer.Header().Get("Set-Cookie"))
		}
	})
	t.Run("a session is good for 12 hours, under its token and name", func(t *testing.T) {
		status := func(session string) int {
			return ask(t, guarded, http.MethodGet, "queues", "", header("Cookie", console.SessionCookie(token)+"="+base64.RawURLEncoding.EncodeToString([]byte(session)))).Code
		}
		require.Equal(t, http.StatusOK, status(console.Session(token, "dana", time.Now().Add(-11*time.Hour))))
		require.Equal(t, http.StatusUnauthorized, status(console.Session(token, "dana", time.Now().Add(-13*time.Hour))))
		require.Equal(t, http.StatusUnauthorized, status(console.Session("the-token-before-this", "dana", time.Now())))
		require.Equal(t, http.StatusUnauthorized, status(console.Session(token, "dana", time.Now())+"'s boss"))
	})
	t.Run("a host's own sign-in takes the token's place", func(t *testing.T) {
		pause := "do=pause&once=" + console.Once()
		hosted := newConsole(t, r.Client, console.Config{Actor: func(r *http.Request) string { return r.Header.Get("User") }})
		require.Equal(t, http.StatusForbidden, ask(t, hosted, http.MethodGet, "queues", "").Code)
		require.Equal(t, http.StatusForbidden, ask(t, hosted, http.MethodPost, "queues?id=workflows", pause, header("User", "eli")).Code)
		kept := ask(t, hosted, http.MethodPost, "queues?id=workflows", pause+"&reason=a+long+story", ownPage)
		require.Equal(t, http.StatusForbidden, kept.Code)
		require.Contains(t, kept.Body.String(), `name="reason" value="a long story"`)
		require.Equal(t, http.StatusSeeOther, ask(t, hosted, http.MethodPost, "queues?id=workflows", pause, ownPage, header("User", "eli"), peer("192.0.2.7:1")).Code)
		require.Equal(t, "eli", changes())
	})
	t.Run("a weak or double set-up is refused", func(t *testing.T) {
		for message, cfg := range map[string]console.Config{
			"is 6 bytes": {Token: "secret"}, "is 0 bytes": {Token: "  "}, "not both": {Token: token, Actor: func(*http.Request) string { return "" }},
		} {
			_, err := console.New(r.Client, nil, cfg)
			require.ErrorContains(t, err, message)
		}
		_, err := console.New(r.Client.Tenant("acme"), nil, console.Config{})
		require.ErrorContains(t, err, "all tenants")
	})
	t.Run("even a refusal has the headers", func(t *testing.T) {
		h := ask(t, local, http.MethodGet, "", "", host("shop.example")).Header()
		require.NotContains(t, h.Get("Content-Security-Policy"), "unsafe")
		require.Contains(t, h.Get("Content-Security-Policy"), "frame-ancestors 'none'")
		require.Equal(t, []string{"nosniff", "no-store", "same-origin"}, []string{h.Get("X-Content-Type-Options"), h.Get("Cache-Control"), h.Get("Referrer-Policy")})
	})
	t.Run("it can be mounted at the root or behind StripPrefix", func(t *testing.T) {
		for path, handler := range map[string]http.Handler{"/": local, "/a/b": http.StripPrefix("/a/b", local), "/c/": http.StripPrefix("/c/", local)} {
			server := httptest.NewServer(handler)
			page := newUser(t, server.URL).open(path).follow("Queues").do("Pause").says("was paused").do("Resume")
			require.Equal(t, strings.TrimSuffix(path, "/")+"/queues", page.url.Path)
			server.Close()
		}
	})
}
