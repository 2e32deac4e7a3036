package bounds_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

var refusalOnPage = regexp.MustCompile(`[^<>]{0,100}(?:the limit of|control character)[^<>]{0,100}`)

// forms returns a way to send the console a form, whose last field has a value that needs no escaping.
func (d *desk) forms() func(page, fields string, last []byte) error {
	handler, err := console.New(d.Client, adapters.New(d.Client, adapters.Config{}), console.Config{Actor: func(*http.Request) string { return "ops" }})
	require.NoError(d.T, err)
	return func(page, fields string, last []byte) error {
		req := httptest.NewRequestWithContext(d.Ctx, http.MethodPost, "/"+page, io.MultiReader(strings.NewReader(fields), bytes.NewReader(last)))
		req.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Sec-Fetch-Site": {"same-origin"}}
		answer := httptest.NewRecorder()
		if handler.ServeHTTP(answer, req); answer.Code == http.StatusSeeOther {
			return nil
		}
		return fmt.Errorf("%d %s", answer.Code, refusalOnPage.Find(answer.Body.Bytes()))
	}
}

func (d *desk) routesByForm() map[string]route {
	const resolve = "do=resolve&outcome=succeeded&attempt=1&step=0&evidence=ticket&note=looked&result="
	post := d.forms()
	return map[string]route{
		"a signal's form": func(doc raw) (raw, error) {
			return d.mailed(func(id string) error { return post("run?id="+id, "do=signal&signal=mail&once=a&value=", doc) })
		},
		"an effect's form": func(doc raw) (raw, error) {
			return d.resolved(func(id string) error { return post("effect?id="+id, resolve, doc) })
		},
		"a plan's form": func(doc raw) (raw, error) {
			return d.planResolved(func(id string) error { return post("plan?id="+id, resolve, doc) })
		},
	}
}
