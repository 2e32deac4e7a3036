// Package console is the web console: pages that show what package inspect knows,
// and forms that do what the towpath command does.
//
// Every page lies directly under the mount point, every link is relative, and ids
// travel in the query. So the handler need not know its prefix, and no id can be
// mistaken for a path. A form posts to its own page, which shows it again if it is refused.
// Each is acted on once, and only while its subject is as the page showed it: see form.go.
package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// Config says who may use the console. With neither Token nor Actor, it answers only a browser on this machine.
type Config struct {
	Token    string
	Actor    func(*http.Request) string // the host's own sign-in; "" refuses
	ReadOnly bool
}

type console struct {
	Config

	all       *engine.Engine // for all tenants
	adapters  *adapters.Registry
	log       *zap.Logger
	templates map[string]*template.Template
	search    inspect.Query            // with no text
	clock     atomic.Pointer[pg.Clock] // the database's, as of the last page
}

// New returns the console for an engine, which need not be started. The registry
// brings the host's word on certificates, secrets and mandates.
func New(e *engine.Engine, registry *adapters.Registry, cfg Config) (http.Handler, error) {
	if store.OneTenant(e) {
		return nil, errors.New("the console shows all tenants: give it the engine itself, not one tenant's view")
	}
	if cfg.Token != "" {
		if cfg.Actor != nil {
			return nil, errors.New("the console takes a Token or an Actor, not both")
		}
		if err := CheckToken(cfg.Token); err != nil {
			return nil, err
		}
	}
	cfg.Token = strings.TrimSpace(cfg.Token)
	c := &console{Config: cfg, all: e, adapters: registry, log: store.Of(e).Log.Named("console"), search: searchLimits}
	c.clock.Store(new(pg.ClockAt(time.Now(), time.Now())))
	return c, c.parseTemplates()
}

// page is one address. Its template has its name.
type page struct {
	title   string
	section string // the page that the menu marks, if not this one
	// show returns the template's data. It may answer the request itself instead.
	show    func(*visit) (any, error)
	actions map[string]action
}

var pages = map[string]page{
	"overview":     {title: "Overview", show: showOverview, actions: reconciliationActions},
	"runs":         {title: "Runs", show: showRuns},
	"run":          {title: "Run", section: "runs", show: showRun, actions: runActions},
	"effects":      {title: "Effects", show: showEffects},
	"effect":       {title: "Effect", section: "effects", show: showEffect, actions: effectActions},
	"quarantine":   {title: "Quarantine", show: showQuarantine, actions: quarantineActions},
	"dead-letters": {title: "Dead letters", show: showDeadLetters, actions: retryActions(inspect.DeadLetters)},
	"blocked":      {title: "Blocked runs", show: showBlocked, actions: retryActions(inspect.BlockedRuns)},
	"batch":        {title: "Batch", show: showBatch, actions: batchActions},
	"fork":         {title: "Fork", section: "runs", show: showFork, actions: forkActions},
	"search":       {title: "Search", show: showSearch},
	"plans":        {title: "Plans", show: showPlans},
	"plan":         {title: "Plan", section: "plans", show: showPlan, actions: planActions},
	"schedules":    {title: "Schedules", show: showSchedules},
	"schedule":     {title: "Schedule", section: "schedules", show: showSchedule, actions: scheduleActions},
	"queues":       {title: "Queues", show: showQueues, actions: queueActions},
	"breakers":     {title: "Circuit breakers", show: showBreakers, actions: breakerActions},
	"adapters":     {title: "Adapters", show: showAdapters},
	"workers":      {title: "Workers", show: showWorkers},
	"tenants":      {title: "Tenants", show: showTenants},
	"find":         {title: "Find", show: find},
	"payload":      {title: "Payload", show: download},
}

// visit is one request. Its exported members are for templates.
type visit struct {
	*console

	w        http.ResponseWriter
	r        *http.Request
	ctx      context.Context
	query    url.Values
	page     page
	engine   *engine.Engine // the tenant's view
	answered bool
	spent    bool   // the id of the form that was sent can never be acted on
	next     string // where an action leads, if not to its own page

	Name    string // of the page
	Tenant  string
	ID      string // of what the page or the action is about
	Who     string // empty unless somebody has signed in
	Inbox   inspect.Inbox
	Breaks  []inspect.Finding // for the banner; they count only this tenant's work
	Notice  string            // what the last action did
	Refusal error             // why this one was not done
	Unsent  *unsent           // a form that could not be taken, on a page that does not have it
	Hurry   bool              // the page changes by the second
	Data    any
}

// A page that hangs would keep one of the worker's connections.
const patience = 20 * time.Second

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setHeaders(w.Header())
	if status, why := c.screen(r); status != 0 {
		http.Error(w, why, status)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	v := &visit{console: c, w: w, r: r, ctx: ctx, query: r.URL.Query(), Name: cmp.Or(lastSegment(r.URL.Path), "overview")}
	v.Tenant, v.ID = cmp.Or(v.query.Get("tenant"), store.DefaultTenant), v.query.Get("id")
	v.page, v.engine = pages[v.Name], c.all.Tenant(v.Tenant)

	// Relative links need the mount point's final slash. Only the original address shows whether http.StripPrefix took it.
	if asked, _, _ := strings.Cut(r.RequestURI, "?"); r.URL.Path == "" && lastSegment(asked) != "" {
		v.redirect("./" + lastSegment(asked) + "/")
		return
	}
	if !v.serveAsset() && v.admit() {
		v.serve()
	}
}

func lastSegment(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

func (v *visit) serve() {
	if v.page.show == nil {
		v.fail(fault.New(fault.NotFound, "the console has no page %.60q", v.Name))
		return
	}
	if v.r.Method == http.MethodPost {
		done := v.act()
		defer done()
		if v.answered {
			return
		}
	}
	err := v.read()
	switch {
	case err != nil:
		v.fail(err)
	case !v.answered:
		v.takeNotice()
		problem := v.Refusal
		if list, ok := v.Data.(interface{ problem() error }); ok {
			problem = cmp.Or(problem, list.problem())
		}
		v.render(v.Name, statusOf(problem))
	}
}

// read gathers all that the page shows.
func (v *visit) read() (err error) {
	if v.Inbox, err = inspect.CountInbox(v.ctx, v.engine); err != nil {
		return err
	}
	v.clock.Store(new(pg.ClockAt(v.Inbox.ReadAt, time.Now())))
	if v.Breaks, err = inspect.BreakFindings(v.ctx, v.engine); err == nil {
		v.Data, err = v.page.show(v)
	}
	return err
}

// redirect leaves the address relative, which http.Redirect would not.
func (v *visit) redirect(to string) {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	v.answered = true
}

// link returns a page's address, from pairs of a parameter and its value. Empty values are left out.
func link(page any, tenant string, pairs ...any) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Add(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1]))
	}
	return address(fmt.Sprint(page), tenant, query)
}

func address(page, tenant string, query url.Values) string {
	kept := url.Values{}
	for name, values := range query {
		for _, value := range values {
			if value != "" && name != "tenant" {
				kept.Add(name, value)
			}
		}
	}
	if tenant != store.DefaultTenant {
		kept.Set("tenant", tenant)
	}
	if page == "overview" {
		page = "./"
	}
	return strings.TrimSuffix(page+"?"+kept.Encode(), "?")
}
