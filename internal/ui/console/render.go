package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

//go:embed assets templates
var files embed.FS

// A page's template defines "main". Those in templates/shared are known to all.
func (c *console) parseTemplates() error {
	shared, err := template.New("").Funcs(template.FuncMap{
		"link": link, "asset": assetAddress, "period": period, "compact": compact, "exact": exact, "json": showJSON, "remedy": remedy, "sentence": sentence,
		"tone": tone, "number": number, "capped": capped, "span": span, "stamp": stamp, "brief": brief, "counted": inspect.Counted,
		"ago": c.ago, "when": c.when, "list": func(items ...any) []any { return items },
	}).ParseFS(files, "templates/shared/*.html")
	if err != nil {
		return err
	}
	names, err := fs.Glob(files, "templates/*.html")
	c.templates = map[string]*template.Template{}
	for _, name := range names {
		t, err := shared.Clone()
		if err == nil {
			c.templates[strings.TrimSuffix(path.Base(name), ".html")], err = t.ParseFS(files, name)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (v *visit) render(name string, status int) {
	v.answered = true
	var out bytes.Buffer
	if err := v.templates[name].ExecuteTemplate(&out, "document", v); err != nil {
		v.log.Error("a page could not be drawn", zap.String("page", name), zap.Error(err))
		http.Error(v.w, "This page could not be drawn. The worker's log says why.", http.StatusInternalServerError)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(spellControls(out.Bytes()))
}

func statusOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	for _, kind := range []struct {
		is     error
		status int
	}{
		{errWrongToken, http.StatusUnauthorized}, {errReadOnly, http.StatusForbidden}, {errDoubt, http.StatusBadRequest}, {fault.Invalid, http.StatusBadRequest},
		{fault.TooLarge, http.StatusRequestEntityTooLarge}, {fault.NotFound, http.StatusNotFound}, {fault.Conflict, http.StatusConflict},
	} {
		if errors.Is(err, kind.is) {
			return kind.status
		}
	}
	return http.StatusServiceUnavailable
}

// fail shows an error in the place of the page.
func (v *visit) fail(err error) {
	status := statusOf(err)
	if status == http.StatusServiceUnavailable && v.r.Context().Err() == nil {
		v.log.Error("a page could not be served", zap.String("page", v.Name), zap.String("action", v.field("do")), zap.Error(err))
	}
	if v.r.Method == http.MethodPost && !v.ReadOnly {
		v.Unsent = newUnsent(v.Self(), v.r.PostForm)
	}
	if v.Refusal != nil && v.Refusal.Error() != err.Error() {
		err = errors.Join(v.Refusal, err)
	}
	v.Data = struct {
		Status int
		Err    error
	}{status, err}
	v.render("error", status)
}

// Title returns the page's heading.
func (v *visit) Title() string { return cmp.Or(v.page.title, "Not found") }

// Section returns the page that the menu marks.
func (v *visit) Section() string { return cmp.Or(v.page.section, v.Name) }

// Link is link for this tenant.
func (v *visit) Link(page string, pairs ...any) string { return link(page, v.Tenant, pairs...) }

// Self returns this page's address.
func (v *visit) Self() string { return address(v.Name, v.Tenant, v.query) }

// With returns this page's address with one parameter changed.
func (v *visit) With(name string, value any) string {
	query := maps.Clone(v.query)
	query.Set(name, fmt.Sprint(value))
	return address(v.Name, v.Tenant, query)
}

// Asked returns a parameter as it was given.
func (v *visit) Asked(name string) string { return v.query.Get(name) }

// Now returns the database's time when the page was read.
func (v *visit) Now() string { return v.Inbox.ReadAt.UTC().Format(time.RFC3339Nano) }

// Sent returns a field of the form that was posted.
func (v *visit) Sent(name string) string { return v.field(name) }

var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

// The version changes with any asset, so browsers may keep them for good.
var assetVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "assets/*") // the pattern is valid
	for _, name := range names {
		content, _ := files.ReadFile(name) // it is embedded
		sum.Write(content)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

func assetAddress(name string) string { return name + "?v=" + assetVersion() }

// serveAsset reports whether the request was for one. The sign-in page needs them too.
func (v *visit) serveAsset() bool {
	content, err := files.ReadFile("assets/" + v.Name)
	if err != nil {
		return false
	}
	if v.query.Get("v") == assetVersion() { // during a deploy, another build's page may ask
		v.w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	v.w.Header().Set("Content-Type", assetTypes[path.Ext(v.Name)])
	_, _ = v.w.Write(content)
	return true
}
