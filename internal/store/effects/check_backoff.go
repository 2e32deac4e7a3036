package effects

import (
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/retry"
)

// A pass stops asking about a tenant's calls once too many of those queries in a row have failed. Each later pass then tries
// one, and goes on only if that is answered. Every so often the count begins again, so that one query which always fails holds up no other.
const (
	checkAllowance = 100
	// An error that says nothing may well mean "not decided yet". One that says that the provider is down or busy counts for more.
	outageWeight  = 10
	allowanceAnew = 30 * time.Second
	mostFailing   = 100_000
)

// checkBackoff is what this worker has seen of queries that failed.
type checkBackoff struct {
	mu      sync.Mutex
	failing map[Subject]map[string]*failingChecks // by tenant
}

type failingChecks struct {
	weight int
	since  time.Time
	shares map[int64]bool // in which one has failed
}

// Resting returns the tenants that the share is to ask no more about. One that names an effect asks in any case.
func (sh Share) Resting() []string {
	sh.backoff.mu.Lock()
	defer sh.backoff.mu.Unlock()
	resting := []string{}
	for tenant, f := range sh.backoff.failing[sh.Subject] {
		if sh.PK == 0 && f.weight >= checkAllowance && f.shares[sh.pk] {
			resting = append(resting, tenant)
		}
	}
	return resting
}

// Heard is told of each answer to a query about one of a tenant's calls.
func (sh Share) Heard(tenant string, answer Answer) {
	b := sh.backoff
	b.mu.Lock()
	defer b.mu.Unlock()
	if answer.Err == nil {
		delete(b.failing[sh.Subject], tenant)
		return
	}
	if tenants := b.failing[sh.Subject]; tenants == nil || len(tenants) >= mostFailing {
		b.failing[sh.Subject] = map[string]*failingChecks{}
	}
	f := b.failing[sh.Subject][tenant]
	if f == nil || (!f.shares[sh.pk] && time.Since(f.since) > allowanceAnew) {
		f = &failingChecks{since: time.Now(), shares: map[int64]bool{}}
		b.failing[sh.Subject][tenant] = f
	}
	f.shares[sh.pk] = true
	if class, _ := retry.Classify(answer.Err); class == retry.Other {
		f.weight++
	} else {
		f.weight += outageWeight
	}
}
