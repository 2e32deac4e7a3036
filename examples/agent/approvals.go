package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/engine"
)

// approvals is the application's record of what people decided.
type approvals struct {
	pool  *pgxpool.Pool
	table string
}

const approvalColumns = "(run text, key text, approved boolean NOT NULL, digest text NOT NULL, PRIMARY KEY (run, key))"

// decide is the web application's side. It records the decision with the digest of
// the call that the person was shown, and wakes the run, in one transaction.
func (s approvals) decide(ctx context.Context, e *engine.Engine, run string, shown ToolCall, approved bool) error {
	digest, err := engine.InputDigest(shown)
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "INSERT INTO "+s.table+" VALUES ($1, $2, $3, $4)", run, shown.Key, approved, digest); err != nil {
			return err
		}
		return Approved.For(shown.Key).SendTx(ctx, e, tx, run, approved)
	})
}

// authorize is asked before any effect is sent. The signal only wakes the run: this
// is what holds a risky call to the very arguments that were approved, whoever enqueues it.
func (s approvals) authorize(ctx context.Context, req engine.EffectRequest) (engine.Approval, error) {
	routine := engine.Approval{ActionID: "routine", InputDigest: req.InputDigest}
	if req.Effect == Think.Name() {
		return routine, nil
	}
	var call ToolCall
	if err := json.Unmarshal(req.Input, &call); err != nil {
		return engine.Approval{}, err
	}
	if !call.risky() {
		return routine, nil
	}

	approval := engine.Approval{ActionID: actionID(req.RunID, call)}
	err := s.pool.QueryRow(ctx, "SELECT digest FROM "+s.table+" WHERE run = $1 AND key = $2 AND approved", req.RunID, call.Key).
		Scan(&approval.InputDigest)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return engine.Approval{}, fmt.Errorf("nobody approved this %s", call.Tool)
	case err != nil:
		return engine.Approval{}, engine.NotApplied(err) // not a refusal: ask again
	}
	return approval, nil
}

func actionID(run string, call ToolCall) string { return "approval:" + run + ":" + call.Key }
