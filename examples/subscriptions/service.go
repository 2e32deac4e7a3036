package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/towpath-dev/towpath/engine"
)

// Account is a customer. Its id is safe to keep after an erasure, and its address is not.
type Account struct{ ID, Email string }

func (a Account) labels() engine.Labels { return engine.Labels{"customer": a.ID} }

// Service is what the application's handlers call.
type Service struct{ engine *engine.Engine }

// Edit notes a change to an account. An application that also stores the change would use SendTx.
func (s Service) Edit(ctx context.Context, a Account, what string) error {
	return Edited.Send(ctx, s.engine, "digest-"+a.ID, what, Digest.OrStart(a.Email, a.labels()))
}

// AskForRefund starts a refund, unless the account has one under way.
func (s Service) AskForRefund(ctx context.Context, a Account, cents int) (*engine.Run[string], error) {
	return Refund.Start(ctx, s.engine, "refund-"+a.ID, Claim{a.Email, cents}, engine.Reuse, a.labels())
}

const decisionPage = `<!doctype html><title>Refund</title>
<form method="post"><button name="decision" value="approve">Approve</button> <button name="decision" value="decline">Decline</button></form>`

// Pages serves the manager's link. Opening it only shows the buttons, since mail scanners open links too.
func (s Service) Pages() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /refunds/{token}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, decisionPage) })
	mux.HandleFunc("POST /refunds/{token}", func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 1024)
		err := Approval.Answer(r.Context(), s.engine, r.PathValue("token"), Decision{Approved: r.PostFormValue("decision") == "approve"})
		switch {
		case errors.Is(err, engine.ErrNotFound):
			http.NotFound(w, r)
		case errors.Is(err, engine.ErrConflict):
			http.Error(w, "This refund has been decided, or has expired.", http.StatusConflict)
		case err != nil:
			http.Error(w, "Please try again.", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "Your decision counts.")
		}
	})
	return mux
}

// Runs returns an account's newest runs, for support.
func (s Service) Runs(ctx context.Context, a Account) ([]engine.RunInfo, error) {
	runs, _, err := s.engine.ListRuns(ctx, engine.RunFilter{Labels: a.labels()})
	return runs, err
}

// Erase removes an account's data from its runs. It gives engine.ErrConflict while one of them is still going.
func (s Service) Erase(ctx context.Context, a Account) error {
	for {
		runs, err := s.Runs(ctx, a) // an erased run has no labels
		if err != nil || len(runs) == 0 {
			return err
		}
		for _, run := range runs {
			if err := s.engine.EraseRun(ctx, run.ID, engine.Actor("privacy"), engine.Reason("the account was closed")); err != nil {
				return err
			}
		}
	}
}
