package ops

import (
	"context"
	"encoding/json"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/definitions"
)

// Message is a signal, and who sends it.
type Message struct {
	RunID, Signal     string
	Key, DuplicateKey string // may be empty
	Value             json.RawMessage
	Actor, Reason     string
}

const signalSQL = `
	WITH signal AS MATERIALIZED (SELECT towpath.send_signal($2, $3, $4::text, $1, nullif($5::text, ''), nullif($6::text, '')) AS sent),
	noted AS (
		` + audit.InsertRunAction + `
		SELECT pk, 'signal ' || $3, $7, $8 FROM towpath.run, signal WHERE tenant = $1 AND id = $2 AND sent)
	SELECT sent FROM signal`

// Signal sends a signal, and records its actor in the same commit. It reports false for a duplicate.
func Signal(ctx context.Context, v store.Viewer, m Message) (sent bool, err error) {
	var workflow string
	if _, err := call(ctx, v, `SELECT workflow FROM towpath.run WHERE tenant = $1 AND id = $2`, []any{m.RunID}, &workflow); err != nil {
		return false, err
	}
	// SQL checks only the top level.
	err = definitions.CheckInput(ctx, store.Of(v).DB.Reader(), definitions.KindSignal, definitions.SignalName(workflow, m.Signal), "the value", m.Value)
	if err != nil {
		return false, err
	}
	_, err = call(ctx, v, signalSQL, []any{m.RunID, m.Signal, string(m.Value), m.Key, m.DuplicateKey, fault.Text(m.Actor), fault.Text(m.Reason)}, &sent)
	return sent, err
}

// Emit emits an event. It reports false if the same value had been emitted already.
func Emit(ctx context.Context, v store.Viewer, name, key string, value json.RawMessage) (emitted bool, err error) {
	_, err = call(ctx, v, `SELECT towpath.emit_event($2, $3, $4::text, $1)`, []any{name, key, string(value)}, &emitted)
	return emitted, err
}

// DiscardSignal drops the signal or update that has blocked a run, and returns its mailbox and value.
func DiscardSignal(ctx context.Context, v store.Viewer, runID string, by Operator) (mailbox string, value json.RawMessage, err error) {
	key, err := runKey(ctx, v, nil, runID)
	if err != nil {
		return "", nil, err
	}
	return store.Of(v).Runs.Discard(ctx, key, by)
}
