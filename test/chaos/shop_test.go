//go:build unix

package chaos

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"runtime/metrics"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/worker"
)

// order says all that is to become of itself.
type order struct {
	ID       string
	Customer int
	Amount   int64
	Labels   int    // paid for by a plan
	Batch    string // an event to await, if any
	Declined bool
	Returned bool // it fails at the end, and is refunded
}

// purchase is one call to the provider.
type purchase struct {
	Order, What string
	Amount      int64
	Declined    bool
}

const (
	callTimeout = 2 * time.Second
	// How long after its sender has given up the provider may still act on a call.
	providerLag = 2 * time.Second
	notesEach   = 2
)

var (
	persistent = engine.Retry{Attempts: 1000, Initial: 20 * time.Millisecond, Max: 200 * time.Millisecond}

	fulfil = engine.NewWorkflow[order, string]("fulfil")
	ship   = engine.NewWorkflow[order, string]("ship", engine.AtOnce(2)).PerKey(func(o order) string { return strconv.Itoa(o.Customer) })
	audit  = engine.NewWorkflow[struct{}, struct{}]("audit")
	charge = engine.NewEffect[purchase, string]("charge", persistent, engine.Timeout(callTimeout), engine.CheckAfter(providerLag))
	labels = engine.NewPlan[purchase, string]("labels", persistent, engine.Timeout(callTimeout), engine.CheckAfter(providerLag))
	filler = engine.NewEffect[int, string]("filler") // returns that many bytes
	note   = engine.NewSignal[int]("note")
	packed = engine.NewEvent[string]("packed")

	errReturned = engine.NewError("returned", "the goods came back")
)

// The shop's tables have no key, so that whatever commits twice shows twice.
const shopSQL = `
	CREATE TABLE towpath.shop_order (id text PRIMARY KEY);
	CREATE TABLE towpath.shop_fact (subject text NOT NULL, fact text NOT NULL, value text NOT NULL)`

const (
	providerVariable   = "CHAOS_PROVIDER"
	unattendedVariable = "CHAOS_UNATTENDED" // "true" gives plans a Check, in place of a person
	jobsOnlyVariable   = "CHAOS_JOBS_ONLY"  // "true" has the worker do nothing in place
)

// beShop is the main function of a worker process.
func beShop(providerURL string) {
	go func() { // standard input closes however the test ends
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	runner.JobsOnly = runner.JobsOnly || os.Getenv(jobsOnlyVariable) == "true"
	worker.Main(func(app *worker.App) error {
		app.Mux.Handle("POST /desk", frontDesk(app.Engine))
		app.Mux.HandleFunc("GET /heap", reportLiveHeap)
		filler.Handle(app.Engine, func(_ context.Context, n int) (string, error) { return strings.Repeat("x", n), nil })
		s := shop{pg.Schema(os.Getenv("TOWPATH_SCHEMA")), providerURL}
		fulfil.Handle(app.Engine, s.fulfil)
		ship.Handle(app.Engine, s.ship)
		audit.Handle(app.Engine, s.audit)
		reader.Handle(app.Engine, read)
		talk.Handle(app.Engine, converse)
		say.Handle(app.Engine, func(ctx context.Context, _ []string) (string, error) { return babble(ctx) })
		plan := labels.Handle(app.Engine, s.buy)
		if os.Getenv(unattendedVariable) == "true" {
			plan.Check(s.find)
		}
		charge.Handle(app.Engine, s.buy).Check(s.find).
			Compensate(func(ctx context.Context, p purchase, _ string) error { return second(s.buy(ctx, p.refund())) }).
			CheckCompensation(func(ctx context.Context, p purchase, _ string) error { return second(s.find(ctx, p)) })
		return nil
	}, worker.ReconcileEvery(time.Second), worker.EngineConfig{Queues: map[string]int{"workflows": 272}}) // 256 for one workflow
}

func reportLiveHeap(w http.ResponseWriter, _ *http.Request) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	fmt.Fprintln(w, "live_heap_bytes", live[0].Value.Uint64())
}

func second[T any](_ T, err error) error { return err }

func (p purchase) refund() purchase {
	return purchase{Order: p.Order, What: "refund", Amount: -p.Amount}
}

// dawdle gives a fault time to strike.
func dawdle() { time.Sleep(mathrand.N(200 * time.Millisecond)) }

type shop struct {
	schema      pg.Schema
	providerURL string
}

// record commits a fact in a TxStep. Its value is new on every execution, unless one is given.
func (s shop) record(w *engine.Context, subject, fact, value string) (string, error) {
	return engine.TxStep(w, fact, func(ctx context.Context, tx pgx.Tx) (string, error) {
		value := cmp.Or(value, rand.Text())
		_, err := tx.Exec(ctx, s.schema.SQL(`INSERT INTO towpath.shop_fact VALUES ($1, $2, $3)`), subject, fact, value)
		return value, err
	}, persistent)
}

func (s shop) fulfil(w *engine.Context, o order) (string, error) {
	quote, err := engine.Step(w, "quote", func(context.Context) (string, error) { dawdle(); return rand.Text(), nil })
	if err != nil {
		return "", err
	}
	if _, err := s.record(w, o.ID, "quoted", quote); err != nil {
		return "", err
	}
	if _, err := charge.Call(w, "charge", purchase{o.ID, "charge", o.Amount, o.Declined}, engine.CompensateOnFailure); err != nil {
		return "", err
	}
	parcel := ship.Child(w, "ship", o)
	notes := engine.Go(w, "notes", func(w *engine.Context) (struct{}, error) { return struct{}{}, s.takeNotes(w, o) })
	if err := s.pack(w, o); err != nil {
		return "", err
	}
	tracking, err := parcel.Get(w)
	if err = cmp.Or(err, second(notes.Get(w))); err != nil {
		return "", err
	}
	if o.Returned {
		return "", errReturned
	}
	return s.record(w, o.ID, "closed", quote+" "+tracking)
}

func (s shop) takeNotes(w *engine.Context, o order) error {
	for i := range notesEach {
		n, err := note.Receive(w)
		if err == nil {
			_, err = s.record(w, o.ID, fmt.Sprint("note ", i+1), strconv.Itoa(n))
		}
		if err != nil {
			return err
		}
	}
	n, err := note.Receive(w, engine.Timeout(0))
	if errors.Is(err, engine.ErrTimeout) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("a note too many: %d", n))
}

func (s shop) pack(w *engine.Context, o order) (err error) {
	if o.Labels > 0 {
		items := make([]purchase, o.Labels)
		for i := range items {
			items[i] = purchase{Order: o.ID, What: fmt.Sprint("label ", i+1)}
		}
		_, err = labels.Call(w, "labels", o.ID, items)
	}
	if o.Batch != "" && err == nil {
		_, err = packed.Await(w, o.Batch)
	}
	return err
}

func (s shop) ship(w *engine.Context, o order) (string, error) {
	if err := engine.Sleep(w, "transit", 100*time.Millisecond); err != nil {
		return "", err
	}
	return s.record(w, o.ID, "shipped", "")
}

func (s shop) audit(w *engine.Context, _ struct{}) (struct{}, error) {
	return struct{}{}, second(s.record(w, "schedule", strconv.FormatInt(w.ScheduledAt().Unix(), 10), ""))
}

// buy dawdles, and then sends whatever has become of its context, as bytes in a
// socket would. So a process that is frozen here does send late.
func (s shop) buy(ctx context.Context, p purchase) (string, error) {
	called := time.Now().Format(time.RFC3339Nano)
	defer dawdle()
	dawdle()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout/2)
	defer cancel()
	resp, err := s.ask(ctx, http.MethodPost, url.Values{
		"order": {p.Order}, "what": {p.What}, "amount": {strconv.FormatInt(p.Amount, 10)}, "declined": {strconv.FormatBool(p.Declined)},
		"called": {called},
	})
	return string(resp.Body), err
}

func (s shop) find(ctx context.Context, _ purchase) (string, error) {
	resp, err := s.ask(ctx, http.MethodGet, url.Values{})
	if resp.Status == http.StatusNotFound {
		err = engine.NotApplied(errors.New("the provider has no such call"))
	}
	return string(resp.Body), err
}

func (s shop) ask(ctx context.Context, method string, q url.Values) (engine.HTTPResponse, error) {
	q.Set("key", engine.IdempotencyKey(ctx))
	q.Set("attempt", strconv.Itoa(engine.Info(ctx).Attempt))
	q.Set("pid", strconv.Itoa(os.Getpid()))
	req, err := http.NewRequestWithContext(ctx, method, s.providerURL+"?"+q.Encode(), nil)
	if err != nil {
		return engine.HTTPResponse{}, err
	}
	return engine.DoHTTP(nil, req)
}
