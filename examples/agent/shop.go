package main

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/towpath-dev/towpath/engine"
)

// Refund moves money. So it keeps the default: after any doubt it is not sent again until its Check, or a person, has said what became of it.
var Refund = engine.NewEffect[string, string]("shop.refund")

// shop is the URL of the shop's API.
type shop string

func (s shop) refund(ctx context.Context, order string) (string, error) {
	return s.request(ctx, http.MethodPost, order)
}

func (s shop) findRefund(ctx context.Context, order string) (string, error) {
	receipt, err := s.request(ctx, http.MethodGet, order)
	if err == nil && receipt == "" {
		err = engine.NotApplied(errors.New("the shop has no such refund"))
	}
	return receipt, err
}

// DoHTTP adds the idempotency key, and classes any error.
func (s shop) request(ctx context.Context, method, order string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, string(s)+"/refunds?order="+url.QueryEscape(order), nil)
	if err != nil {
		return "", engine.Permanent(err)
	}
	resp, err := engine.DoHTTP(nil, req)
	if err != nil {
		return "", err
	}
	return string(resp.Body), nil
}
