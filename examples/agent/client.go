package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/towpath-dev/towpath/engine"
)

// complete is the handler of Think.
func (a agent) complete(ctx context.Context, t Transcript) (Message, error) {
	messages, err := a.transcripts.read(ctx, t)
	if err != nil {
		return Message{}, engine.NotApplied(err) // nothing was sent
	}
	return a.model.send(ctx, messages)
}

func (a agent) findCompletion(ctx context.Context, _ Transcript) (Message, error) {
	return a.model.find(ctx)
}

func (a agent) findToolResult(ctx context.Context, _ ToolCall) (string, error) {
	return a.tools.find(ctx)
}

// client calls the server at this URL.
type client[In, Out any] string

// send makes a call. DoHTTP adds the idempotency key, and classes any error.
func (c client[In, Out]) send(ctx context.Context, in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, engine.Permanent(err)
	}
	return request[Out](ctx, http.MethodPost, string(c)+"/calls", body)
}

// find is a Check: it asks what the server did under this effect's idempotency key.
// For a provider that cannot be asked, a person resolves the effect instead.
func (c client[In, Out]) find(ctx context.Context) (out Out, err error) {
	found, err := request[[]Out](ctx, http.MethodGet, string(c)+"/calls?key="+url.QueryEscape(engine.IdempotencyKey(ctx)), nil)
	switch {
	case err != nil:
		return out, err // ask later
	case len(found) == 0:
		return out, engine.NotApplied(errors.New("the server has no such call"))
	}
	return found[0], nil
}

func request[T any](ctx context.Context, method, address string, body []byte) (answer T, err error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return answer, engine.Permanent(err)
	}
	req.Header.Set("Action-Id", engine.Info(ctx).ActionID)
	resp, err := engine.DoHTTP(nil, req)
	if err == nil {
		err = json.Unmarshal(resp.Body, &answer)
	}
	return answer, err
}
