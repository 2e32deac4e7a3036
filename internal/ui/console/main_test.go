package console_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	token = "a-token-of-enough-length"
	mount = "/ops/towpath/"
)

func newConsole(t testing.TB, e *engine.Engine, cfg console.Config) http.Handler {
	t.Helper()
	handler, err := console.New(e, adapters.New(e, adapters.Config{}), cfg)
	require.NoError(t, err)
	return handler
}

// serve mounts a handler under a prefix, and returns its address.
func serve(t testing.TB, handler http.Handler) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle(mount, handler)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + mount
}

// user is a browser without scripts.
type user struct {
	t      testing.TB
	client *http.Client
	base   *url.URL
}

func newUser(t testing.TB, address string) *user {
	t.Helper()
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	base, err := url.Parse(address)
	require.NoError(t, err)
	u := &user{t, &http.Client{Jar: jar, Transport: &http.Transport{}}, base}
	t.Cleanup(u.client.CloseIdleConnections)
	return u
}

// screen is an answer, after any redirects.
type screen struct {
	user   *user
	status int
	header http.Header
	url    *url.URL
	source string
	root   *html.Node
}

func (u *user) send(method string, to *url.URL, form url.Values) *screen {
	u.t.Helper()
	return u.request(method, to, "application/x-www-form-urlencoded", strings.NewReader(form.Encode()))
}

func (u *user) request(method string, to *url.URL, contentType string, content io.Reader) *screen {
	u.t.Helper()
	req, err := http.NewRequestWithContext(u.t.Context(), method, to.String(), content)
	require.NoError(u.t, err)
	if method == http.MethodPost {
		req.Header.Set("Content-Type", contentType)
		req.Header.Set("Origin", "http://"+to.Host)
	}
	resp, err := u.client.Do(req)
	require.NoError(u.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(u.t, err)
	root, err := html.Parse(strings.NewReader(string(body)))
	require.NoError(u.t, err)
	return &screen{u, resp.StatusCode, resp.Header, resp.Request.URL, string(body), root}
}

func values(pairs []string) url.Values {
	all := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		all.Add(pair[0], pair[1])
	}
	return all
}

func (u *user) address(page string, pairs ...string) *url.URL {
	return u.base.ResolveReference(&url.URL{Path: page, RawQuery: values(pairs).Encode()})
}

func (u *user) try(page string, pairs ...string) *screen {
	u.t.Helper()
	return u.send(http.MethodGet, u.address(page, pairs...), nil)
}

func (u *user) open(page string, pairs ...string) *screen {
	u.t.Helper()
	return u.try(page, pairs...).is(http.StatusOK)
}

func (s *screen) is(status int) *screen {
	s.user.t.Helper()
	require.Equal(s.user.t, status, s.status, "%s says: %.2000s", s.url, s.text())
	return s
}

func textOf(n *html.Node) string {
	var b strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			b.WriteString(d.Data)
		} else if slices.Contains([]string{"td", "dd", "dt", "th"}, d.Data) {
			b.WriteString(" ")
		}
	}
	return b.String()
}

func (s *screen) text() string { return strings.Join(strings.Fields(textOf(s.root)), " ") }

func (s *screen) says(texts ...string) *screen {
	s.user.t.Helper()
	for _, text := range texts {
		require.Contains(s.user.t, s.text(), text, "at %s", s.url)
	}
	return s
}

func (s *screen) lacks(texts ...string) *screen {
	s.user.t.Helper()
	for _, text := range texts {
		require.NotContains(s.user.t, s.source, text, "at %s", s.url)
	}
	return s
}

func attribute(n *html.Node, name string) (value string, has bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func attr(n *html.Node, name string) string {
	value, _ := attribute(n, name)
	return value
}

// having returns the elements that have an attribute.
func (s *screen) having(name string) (found []*html.Node) {
	for n := range s.root.Descendants() {
		if _, has := attribute(n, name); has {
			found = append(found, n)
		}
	}
	return found
}

func (s *screen) rows() (texts []string) {
	for _, n := range s.having("data-row") {
		texts = append(texts, textOf(n))
	}
	return texts
}

func (s *screen) resolve(reference string) *url.URL {
	s.user.t.Helper()
	to, err := s.url.Parse(reference)
	require.NoError(s.user.t, err)
	return to
}

// follow clicks the first link with a text.
func (s *screen) follow(text string) *screen {
	s.user.t.Helper()
	links := s.having("href")
	i := slices.IndexFunc(links, func(n *html.Node) bool { return strings.TrimSpace(textOf(n)) == text })
	require.GreaterOrEqual(s.user.t, i, 0, "%s has no link %q", s.url, text)
	return s.user.send(http.MethodGet, s.resolve(attr(links[i], "href")), nil).is(http.StatusOK)
}

// form returns what the first form with a button of that text would send, or a nil element.
func (s *screen) form(button string) (*html.Node, url.Values) {
	for _, form := range s.having("action") {
		fields, found := url.Values{}, false
		outside := slices.DeleteFunc(s.having("form"), func(n *html.Node) bool { return attr(n, "form") != attr(form, "id") })
		for _, n := range slices.AppendSeq(outside, form.Descendants()) {
			_, checked := attribute(n, "checked")
			switch {
			case n.Data == "button" && textOf(n) == button:
				if found = true; attr(n, "name") != "" {
					fields.Add(attr(n, "name"), attr(n, "value"))
				}
			case n.Data == "textarea":
				fields.Add(attr(n, "name"), textOf(n))
			case n.Data == "input" && (checked || !slices.Contains([]string{"radio", "checkbox"}, attr(n, "type"))):
				fields.Add(attr(n, "name"), attr(n, "value"))
			}
		}
		if found {
			return form, fields
		}
	}
	return nil, nil
}

// choices returns the values of a page's fields of one name.
func (s *screen) choices(name string) (all []string) {
	for _, n := range s.having("name") {
		if attr(n, "name") == name {
			all = append(all, attr(n, "value"))
		}
	}
	return all
}

// submit fills in some fields of a form, and sends it.
func (s *screen) submit(button string, pairs ...string) *screen {
	s.user.t.Helper()
	form, fields := s.form(button)
	require.NotNil(s.user.t, form, "%s offers no %q", s.url, button)
	for name, value := range values(pairs) {
		require.True(s.user.t, fields.Has(name) || s.choices(name) != nil, "the form has no field %q", name)
		fields[name] = value
	}
	to := s.resolve(attr(form, "action"))
	if attr(form, "method") == "post" {
		return s.user.send(http.MethodPost, to, fields)
	}
	to.RawQuery = fields.Encode()
	return s.user.send(http.MethodGet, to, nil)
}

// do submits an action as dana, and expects it to be done.
func (s *screen) do(button string, pairs ...string) *screen {
	s.user.t.Helper()
	return s.submit(button, append(pairs, "actor", "dana")...).is(http.StatusOK)
}
