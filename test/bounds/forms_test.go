package bounds_test

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

var (
	refusalOnPage = regexp.MustCompile(`[^<>]{0,100}(?:the limit of|control character)[^<>]{0,100}`)
	givenField    = regexp.MustCompile(`type="(?:hidden|checkbox)" name="([^"]*)" value="([^"]*)"`)
)

// forms returns a way to open a page of the console and send its form, whose last field has a value that needs no escaping.
func (d *desk) forms() func(page, fields string, last []byte) error {
	handler, err := console.New(d.Client, adapters.New(d.Client, adapters.Config{}), console.Config{Actor: func(*http.Request) string { return "ops" }})
	require.NoError(d.T, err)
	send := func(method, page string, body io.Reader) *httptest.ResponseRecorder {
		req := httptest.NewRequestWithContext(d.Ctx, method, "/"+page, body)
		req.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Sec-Fetch-Site": {"same-origin"}}
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, req)
		return answer
	}
	return func(page, fields string, last []byte) error {
		action, _, _ := strings.Cut(strings.TrimPrefix(fields, "do="), "&")
		submit := func(opened *httptest.ResponseRecorder) *httptest.ResponseRecorder {
			return send(http.MethodPost, page, io.MultiReader(strings.NewReader(givenBy(opened.Body.String(), action)+"&"+fields), bytes.NewReader(last)))
		}
		answer := submit(send(http.MethodGet, page, nil))
		if strings.Contains(answer.Body.String(), `name="sure"`) { // no worker is known to wait for the signal
			answer = submit(answer)
		}
		if answer.Code == http.StatusSeeOther {
			return nil
		}
		return fmt.Errorf("%d %s", answer.Code, refusalOnPage.Find(answer.Body.Bytes()))
	}
}

// givenBy returns the hidden fields and the boxes of a page's form.
func givenBy(page, action string) string {
	given := url.Values{}
	for form := range strings.SplitSeq(page, "<form") {
		if strings.Contains(form, `name="do" value="`+action+`"`) {
			for _, field := range givenField.FindAllStringSubmatch(form, -1) {
				given.Set(field[1], html.UnescapeString(field[2]))
			}
		}
	}
	return given.Encode()
}

func (d *desk) routesByForm() map[string]route {
	const resolve = "do=resolve&outcome=succeeded&evidence=ticket&note=looked&result="
	post := d.forms()
	return map[string]route{
		"a signal's form": func(doc raw) (raw, error) {
			return d.mailed(func(id string) error { return post("run?id="+id, "do=signal&signal=mail&value=", doc) })
		},
		"an effect's form": func(doc raw) (raw, error) {
			return d.resolved(func(id string) error { return post("effect?id="+id, resolve, doc) })
		},
		"a plan's form": func(doc raw) (raw, error) {
			return d.planResolved(func(id string) error { return post("plan?id="+id, resolve, doc) })
		},
	}
}
