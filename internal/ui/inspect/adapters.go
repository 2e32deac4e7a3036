package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
)

// leftToWorkers stands for a host that this process cannot ask. Workers ask it at each use.
type leftToWorkers struct{ adapters.LocalSecrets }

func (leftToWorkers) Check(context.Context, string, string) error { return nil }

// Unasked returns a registry that takes the host's word on secrets for granted, and on mandates that the default ledger lacks.
func Unasked(e *engine.Engine) *adapters.Registry {
	own := adapters.New(e, adapters.Config{})
	return adapters.New(e, adapters.Config{Secrets: leftToWorkers{}, Ledger: &adapters.Ledger{
		Check: func(ctx context.Context, _, id, _ string) error {
			all, err := own.ListMandates(ctx)
			if i := slices.IndexFunc(all, func(m adapters.MandateInfo) bool { return m.ID == id }); i >= 0 && MandateState(all[i]) != "valid" {
				return fmt.Errorf("mandate %q is %s", id, MandateState(all[i]))
			}
			return err
		},
	}})
}

// MandateState returns valid, revoked or expired.
func MandateState(m adapters.MandateInfo) string {
	switch {
	case m.Revoked:
		return "revoked"
	case m.Expired:
		return "expired"
	}
	return "valid"
}
