package main

import (
	"context"
	"sync"
)

// Provider stands in for a prepaid service. It has no idempotency, and bills every call.
type Provider struct {
	mu      sync.Mutex
	balance int
	billed  []string
}

// Fund adds to the balance.
func (p *Provider) Fund(cents int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.balance += cents
}

// Balance returns the cents that are left.
func (p *Provider) Balance() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.balance
}

// Transcribe bills for a recording, and returns its text.
func (p *Provider) Transcribe(_ context.Context, r Recording) (Transcript, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	cents := r.Minutes * centsPerMinute
	p.balance -= cents
	p.billed = append(p.billed, r.Name)
	return Transcript{Text: "the words of " + r.Name, Cents: cents}, nil
}
