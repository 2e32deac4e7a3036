package httpadapter

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.opentelemetry.io/otel/propagation"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/retry"
)

// Request is the payload of a call.
type Request[Body any] struct {
	Body    Body              `json:"body"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Response is the output of a call.
type Response struct {
	// Status is 0 if the call was settled by a receipt, a query or a person.
	Status int `json:"status,omitempty"`
	// Body is kept if it is JSON of at most 64 KiB.
	Body json.RawMessage `json:"body,omitempty"`
}

// Effect declares the effect of the adapter with the given id, for Go code that enqueues or calls it.
func Effect[Body any](id string, opts ...engine.EffectOption) *engine.Effect[adapters.Envelope[Request[Body]], adapters.Result[Response]] {
	return engine.NewEffect[adapters.Envelope[Request[Body]], adapters.Result[Response]](id, opts...)
}

const (
	maxKeptBody = 64 << 10
	maxHeaders  = 32 << 10
)

func (d driver) Execute(ctx context.Context, call adapters.Call) (adapters.Reply, error) {
	req, body, err := newRequest(ctx, call)
	if err != nil {
		return adapters.Reply{}, engine.Permanent(err)
	}
	if token, ok := call.Secrets[SlotToken]; ok {
		req.Header.Set("Authorization", "Bearer "+token.Reveal())
	}
	if err := sign(req, call.Key, body, call.Secrets[SlotSigning]); err != nil {
		return adapters.Reply{}, engine.NotApplied(err)
	}
	resp, err := engine.DoHTTP(d.cfg.Client, req)
	switch {
	case slices.Contains(d.cfg.NotApplied, resp.Status):
		_, after := retry.Classify(err)
		return adapters.Reply{}, engine.RetryAfter(err, after)
	case resp.Status/100 != 2:
		return adapters.Reply{}, err
	case err != nil: // the status says that it was done, whatever became of the body
		resp.Body = nil
	}
	return adapters.Reply{Output: keep(resp.Status, resp.Body)}, nil
}

func keep(status int, body []byte) json.RawMessage {
	if len(body) > maxKeptBody || !json.Valid(body) || payload.Check("", body, maxKeptBody) != nil {
		body = nil
	}
	output, _ := json.Marshal(Response{Status: status, Body: body})
	return output
}

var (
	headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	// These decide where a request goes, how it is framed, or who it is from.
	ownHeader = regexp.MustCompile(`(?i)^(host|content-length|transfer-encoding|connection|upgrade|te|trailer|expect|keep-alive|` +
		`(proxy-)?authorization|(x-)?idempotency-key|webhook-.*|towpath-.*)$`)
)

func newRequest(ctx context.Context, call adapters.Call) (*http.Request, []byte, error) {
	r, err := payload.DecodeStrictly[Request[json.RawMessage]](call.Payload)
	if err == nil && r.Body == nil {
		err = errors.New("it has no body")
	}
	if err != nil {
		return nil, nil, fmt.Errorf(`the payload is not like {"body": {}, "headers": {}}: %w`, err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, call.Destination.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	size := 0
	for name, value := range r.Headers {
		size += len(name) + len(value)
		switch {
		case !headerName.MatchString(name):
			return nil, nil, fmt.Errorf("%.80q is not the name of a header", name)
		case ownHeader.MatchString(name):
			return nil, nil, fmt.Errorf("the header %.80q is the adapter's own: leave it out", name)
		case strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
			return nil, nil, fmt.Errorf("the header %.80q holds a line break or another control character", name)
		case size > maxHeaders:
			return nil, nil, fmt.Errorf("the headers are over the limit of %d bytes", maxHeaders)
		}
		req.Header.Set(name, value)
	}
	if req.Header.Get("Traceparent") == "" {
		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(req.Header))
	}
	req.Header.Set("Idempotency-Key", call.Key)
	req.Header.Set("Towpath-Tenant", url.PathEscape(call.Tenant))
	req.Header.Set("Towpath-Effect-Id", url.PathEscape(call.EffectID))
	req.Header.Set("Towpath-Attempt", strconv.Itoa(call.Attempt))
	return req, r.Body, nil
}

// sign signs with the previous secret too, so that the receiver can change over when it likes.
func sign(req *http.Request, id string, body []byte, secret adapters.Secret) error {
	now := time.Now()
	var signatures []string
	for _, key := range []string{secret.Reveal(), secret.RevealPrevious()} {
		if key == "" {
			continue
		}
		signer, err := newSigner(key)
		if err != nil {
			return err
		}
		signature, err := signer.Sign(id, now, body)
		if err != nil {
			return err
		}
		signatures = append(signatures, signature)
	}
	req.Header.Set(webhooks.HeaderWebhookID, id)
	req.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(webhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}

func newSigner(key string) (*webhooks.Webhook, error) {
	signer, err := webhooks.NewWebhook(key)
	if err != nil {
		return nil, errors.New("the signing secret must be whsec_ and then base64, as from: echo whsec_$(openssl rand -base64 32)")
	}
	return signer, nil
}
