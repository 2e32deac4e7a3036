package adapters

import (
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Another account would truly, and wrongly, say that it never got a call. So each attempt notes whom it was
// sent to, as "address.fingerprint", and a query's "not applied" counts only if it comes from there.

// accountOf stands for whoever gets a call.
func (b *boundary) accountOf(r request, call Call) string {
	if b.d.Query == nil {
		return r.address()
	}
	return r.address() + "." + fingerprint(call.Key, call.Secrets[b.d.Query.Slot])
}

// address is a digest of a request's URL, and of the aliases of its secrets.
func (r request) address() string {
	parts := []string{r.to.URL}
	for _, slot := range r.status.Descriptor.Slots {
		if slot.Destination == r.to.Name {
			parts = append(parts, r.installation.Secrets[slot.Name])
		}
	}
	slices.Sort(parts[1:])
	return payload.Hash(parts...)[:16]
}

// fingerprint tells one secret from another. It is short, and salted with the call's key, so that it gives little away.
func fingerprint(key string, secret Secret) string {
	return payload.Hash("fingerprint", key, secret.Reveal())[:8]
}

// gotCall reports whether a query with this secret reaches whoever got the effect's last attempt.
// An attempt that the first release made has no fingerprint.
func (r request) gotCall(e effects.Effect, secret Secret) bool {
	address, sentWith, _ := strings.Cut(e.Policy.Account, ".")
	return address == r.address() && (sentWith == "" || sentWith == fingerprint(e.IdempotencyKey(), secret))
}
