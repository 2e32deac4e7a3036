// Shop is an application that follows the first release's manual, so every release must build it.
// Each of its outside calls goes to the test, which decides how it ends.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/worker"
)

var (
	order   = engine.NewWorkflow[string, string]("order")
	parcel  = engine.NewWorkflow[string, string]("parcel", engine.AtOnce(2))
	twice   = engine.NewWorkflow[string, string]("twice")
	charge  = engine.NewEffect[string, string]("charge", engine.Strict)
	mail    = engine.NewEffect[string, string]("mail", engine.RepeatSafe(0))
	labels  = engine.NewPlan[string, string]("labels", engine.Strict)
	shipped = engine.NewSignal[string]("shipped")
)

func call(ctx context.Context, what string) (string, error) {
	query := url.Values{"what": {what}, "key": {engine.IdempotencyKey(ctx)}, "build": {os.Getenv("BUILD")}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, os.Getenv("PROVIDER")+"?"+query.Encode(), nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", engine.Unknown(err)
	}
	response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", engine.RetryAfter(errors.New(response.Status), 2*time.Second)
	}
	return what, nil
}

func step(w *engine.Context, what string) (string, error) {
	return engine.Step(w, "step", func(ctx context.Context) (string, error) { return call(ctx, what) })
}

// fulfil makes every kind of call, each named "ID/WHAT". An order whose id ends in "returned" fails, and is refunded.
func fulfil(w *engine.Context, id string) (string, error) {
	var story []string
	var failure error
	tell := func(value string, err error) { story, failure = append(story, value), errors.Join(failure, err) }

	tell(step(w, id+"/quote"))
	tell(charge.Call(w, "charge", id+"/charge", engine.CompensateOnFailure))
	tell("mailed", mail.Send(w, "mail", id+"/mail"))
	tell(parcel.Child(w, "parcel", id+"/postage").Get(w))
	printed, err := labels.Call(w, "labels", "", []string{id + "/label-1", id + "/label-2"})
	tell(strings.Join(printed, " "), err)
	tipped, err := engine.Map(w, "tips", []string{id + "/tip-1", id + "/tip-2"}, 1, pay)
	tell(strings.Join(tipped, " "), err)
	tell("slept", engine.Sleep(w, "pause", 10*time.Millisecond))
	tell(shipped.Receive(w))
	if strings.HasSuffix(id, "returned") {
		return "", errors.New("returned")
	}
	tell(step(w, id+"/close"))
	return strings.Join(story, " "), failure
}

func pay(w *engine.Context, what string) (string, error) { return charge.Call(w, "charge", what) }

// payTwice repeats its input, which later releases store in pieces if it is large.
func payTwice(w *engine.Context, what string) (string, error) {
	if _, err := pay(w, what+"-first"); err != nil {
		return "", err
	}
	return pay(w, what)
}

func main() {
	worker.Main(func(app *worker.App) error {
		e := app.Engine
		order.Handle(e, fulfil)
		parcel.Handle(e, pay)
		twice.Handle(e, payTwice)
		mail.Handle(e, call)
		labels.Handle(e, call)
		charge.Handle(e, call).Compensate(func(ctx context.Context, what, _ string) error {
			_, err := call(ctx, what+"-refund")
			return err
		})

		// The application's own use of the engine, which must go on while a deploy is under way.
		app.Mux.HandleFunc("POST /orders/{id}", func(out http.ResponseWriter, r *http.Request) {
			ctx, id := r.Context(), r.PathValue("id")
			err := pgx.BeginFunc(ctx, app.Pool, func(tx pgx.Tx) error {
				_, enqueueErr := mail.EnqueueTx(ctx, e, tx, id, id+"/welcome")
				_, startErr := order.StartTx(ctx, e, tx, id, id)
				return errors.Join(enqueueErr, startErr, shipped.SendTx(ctx, e, tx, id, "shipped"))
			})
			if err != nil {
				out.WriteHeader(http.StatusInternalServerError)
				fmt.Fprint(out, err)
			}
		})
		app.Mux.HandleFunc("POST /refund", func(out http.ResponseWriter, r *http.Request) {
			fmt.Fprint(out, e.CompensateEffect(r.Context(), r.FormValue("id")))
		})
		app.Mux.HandleFunc("POST /cleanup", func(out http.ResponseWriter, r *http.Request) {
			_, err := e.CleanUp(r.Context())
			fmt.Fprint(out, err)
		})
		return nil
	})
}
