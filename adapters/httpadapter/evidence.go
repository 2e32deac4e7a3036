package httpadapter

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
)

const (
	eventSucceeded  = "call.succeeded"
	eventNotApplied = "call.not_applied"
)

// account is what a receiver says of a call, in a receipt or an answer.
type account struct {
	ResourceID string          `json:"resource_id"`
	Body       json.RawMessage `json:"body"`
}

func (a account) answer(outcome adapters.Outcome) adapters.Answer {
	return adapters.Answer{Outcome: outcome, Reply: adapters.Reply{ResourceID: a.ResourceID, Output: keep(0, a.Body)}}
}

func (driver) ReadWebhook(header http.Header, body []byte, secret adapters.Secret) (adapters.Notice, error) {
	verifier, err := newSigner(secret.Reveal())
	if err == nil {
		err = verifier.Verify(body, header)
	}
	if err != nil {
		return adapters.Notice{}, fmt.Errorf("%w: %w", adapters.ErrBadCredential, err)
	}
	var receipt struct {
		Type string          `json:"type"`
		Data json.RawMessage `json:"data"`
	}
	if err := json.Unmarshal(body, &receipt); err != nil {
		return adapters.Notice{}, err
	}
	outcome, known := map[string]adapters.Outcome{eventSucceeded: adapters.Succeeded, eventNotApplied: adapters.NotApplied}[receipt.Type]
	if !known {
		return adapters.Notice{}, nil
	}
	var data struct {
		account

		EffectID string      `json:"effect_id"`
		Key      string      `json:"key"`
		Attempt  json.Number `json:"attempt"` // a receiver may echo the header as a string
	}
	if err := json.Unmarshal(receipt.Data, &data); err != nil {
		return adapters.Notice{}, fmt.Errorf("its data: %w", err)
	}
	id, idErr := url.PathUnescape(data.EffectID)
	attempt, attemptErr := strconv.ParseUint(cmp.Or(string(data.Attempt), "0"), 10, 31)
	if idErr != nil || attemptErr != nil || id == "" || data.Key == "" {
		return adapters.Notice{}, errors.New("its data must echo the call's headers as effect_id, key and attempt")
	}
	return adapters.Notice{
		Answer: data.answer(outcome), DeliveryID: header.Get(webhooks.HeaderWebhookID), EventType: receipt.Type,
		EffectID: id, Key: data.Key, Attempt: int(attempt),
	}, nil
}

// Query believes only an explicit answer. A 404 may just as well come from a wrong path.
func (d driver) Query(ctx context.Context, q adapters.Query) (adapters.Answer, error) {
	to, err := url.Parse(q.Destination.URL)
	if err != nil {
		return adapters.Answer{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, to.Scheme+"://"+to.Host+strings.ReplaceAll(d.cfg.StatusPath, "{key}", q.Key), nil)
	if err == nil {
		// An earlier "not applied", given again, would release a later attempt. So no cache may answer,
		// and each query has its own id, since a receiver acts once on each. Nor can it pass for the call.
		req.Header.Set("Cache-Control", "no-cache")
		err = sign(req, "status_"+q.Key+"_"+rand.Text(), nil, q.Secret)
	}
	if err != nil {
		return adapters.Answer{}, err
	}
	resp, err := engine.DoHTTP(d.cfg.Client, req)
	if resp.Status == http.StatusUnauthorized || (resp.Status == http.StatusForbidden && resp.Header.Get("Retry-After") == "") {
		err = fmt.Errorf("%w: %w", adapters.ErrBadCredential, err)
	}
	if err != nil {
		return adapters.Answer{}, err
	}
	var status struct {
		account

		Outcome adapters.Outcome `json:"outcome"`
	}
	err = json.Unmarshal(resp.Body, &status)
	return status.answer(status.Outcome), err
}
