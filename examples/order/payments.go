package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/towpath-dev/towpath/engine"
)

// paymentServer is a provider with no idempotency: every request takes the money again.
type paymentServer struct {
	firstTaken chan struct{}

	mu      sync.Mutex
	charges []Payment
}

func (p *paymentServer) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /charges", p.charge)
	mux.HandleFunc("GET /charges", func(w http.ResponseWriter, _ *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = json.NewEncoder(w).Encode(p.charges)
	})
	return mux
}

func (p *paymentServer) charge(w http.ResponseWriter, r *http.Request) {
	var o Order
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &o); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	number := len(p.charges) + 1
	payment := Payment{ID: fmt.Sprintf("ch_%d", number), Order: o.ID, Cents: o.Cents}
	p.charges = append(p.charges, payment)
	p.mu.Unlock()

	if number == 1 {
		// The money is taken. Hold the answer back until the caller is dead.
		close(p.firstTaken)
		<-r.Context().Done()
		return
	}
	_ = json.NewEncoder(w).Encode(payment)
}

// paymentClient calls the server at this URL.
type paymentClient string

// charge is the handler of the Charge effect.
func (c paymentClient) charge(ctx context.Context, o Order) (Payment, error) {
	body, err := json.Marshal(o)
	if err != nil {
		return Payment{}, engine.Permanent(err)
	}
	return request[Payment](ctx, http.MethodPost, string(c)+"/charges", body)
}

// charges returns the server's own record.
func (c paymentClient) charges(ctx context.Context) ([]Payment, error) {
	return request[[]Payment](ctx, http.MethodGet, string(c)+"/charges", nil)
}

func request[T any](ctx context.Context, method, url string, body []byte) (answer T, err error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("the payment server answered %s", resp.Status)
	}
	err = json.NewDecoder(resp.Body).Decode(&answer)
	return answer, err
}
