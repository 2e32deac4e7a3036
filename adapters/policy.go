package adapters

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store/definitions"
)

// ErrPolicy matches the error of an effect that asked for more than its installation allows. Nothing was sent.
var ErrPolicy error = errPolicy

var errPolicy = &fault.Error{Code: "policy", Message: "against the policy"}

func (in Installation) withDefaults(d Descriptor) Installation {
	in.ID, in.Currency = cmp.Or(in.ID, in.Adapter), strings.ToLower(in.Currency)
	if len(in.Effects) == 0 && len(d.Effects) == 1 {
		in.Effects = d.Effects
	}
	if len(in.Destinations) == 0 && len(d.Destinations) == 1 {
		in.Destinations = []string{d.Destinations[0].Name}
	}
	return in
}

// faults tests an installation's terms against a descriptor.
func (in Installation) faults(d Descriptor) (f faults) {
	f.name("its id", in.ID)
	f.list("effect", in.Effects)
	for _, name := range in.Effects {
		f.require(slices.Contains(d.Effects, name), "%.80q is not an effect of the adapter: it has %s", name, strings.Join(d.Effects, ", "))
	}
	f.list("destination", in.Destinations)
	for _, name := range in.Destinations {
		_, declared := d.destination(name)
		f.require(declared, "%.80q is not a destination of the adapter", name)
	}
	for _, slot := range d.Slots {
		_, filled := in.Secrets[slot.Name]
		f.require(filled || !slices.Contains(in.Destinations, slot.Destination), "it names no secret for slot %q", slot.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(in.Secrets)) {
		slot, declared := d.slot(name)
		f.require(declared && slices.Contains(in.Destinations, slot.Destination), "%.80q is not a slot of its destinations", name)
		f.alias(fmt.Sprintf("what it names for slot %.80q", name), in.Secrets[name])
	}
	if !d.Spends {
		f.require(in.Mandate == "" && in.Currency == "" && in.MaxAmount == 0, "the adapter does not spend, so it takes no mandate, currency or amount")
		return f
	}
	f.name("its mandate", in.Mandate)
	f.require(d.pays(in.Currency), "its currency is %.40q: use one of %s", in.Currency, strings.Join(d.Currencies, ", "))
	f.require(in.MaxAmount > 0, "it must say the most that one effect may cost")
	f.require(len(in.Effects) <= 1 && len(in.Destinations) <= 1, "one that spends is for a single effect and destination")
	return f
}

// obstacles lists what keeps an installation from any use, and an operator can mend.
func (s *shared) obstacles(ctx context.Context, tenant string, p InstallationInfo, st AdapterInfo) []string {
	reasons := []string{}
	if st.Problem != "" {
		reasons = append(reasons, fmt.Sprintf("adapter %q is not active: %s", p.Adapter, st.Problem))
	}
	if !p.Enabled {
		reasons = append(reasons, "it is off")
	}
	if p.Enabled && p.SwitchedBy == definitions.ConfigActor {
		reasons = append(reasons, s.configObstacles(ctx, tenant, p.ID)...)
	}
	if p.Digest != st.digest {
		reasons = append(reasons, fmt.Sprintf("it was made for another descriptor of the adapter (version %s): install it again", p.Version))
	}
	for _, err := range p.faults(st.Descriptor) {
		reasons = append(reasons, err.Error())
	}
	for _, alias := range slices.Compact(slices.Sorted(maps.Values(p.Secrets))) {
		if err := s.cfg.Secrets.Check(ctx, tenant, alias); err != nil {
			reasons = append(reasons, err.Error())
		}
	}
	return reasons
}

// configObstacles stops an installation that has been taken out of the workers' config. One worker's
// config cannot decide that, since its neighbours may have another. Nothing is stored, so a rollback undoes it.
func (s *shared) configObstacles(ctx context.Context, tenant, id string) []string {
	listed, err := s.runner.Announced(ctx, definitions.KindInstallation, definitions.InstallationName(tenant, id))
	switch {
	case err != nil:
		return []string{err.Error()}
	case !listed:
		return []string{"no running worker's config lists it: start one that does, or enable it by hand"}
	}
	return nil
}

// mandateObstacles lists what keeps an installation from spending. It may still refund, and ask.
func (s *shared) mandateObstacles(ctx context.Context, tenant string, p InstallationInfo) []string {
	switch ledger := s.cfg.Ledger; {
	case p.Mandate == "":
	case ledger.Check == nil:
		return []string{"the host has no Ledger.Check to vouch for its mandate"}
	default:
		if err := ledger.Check(ctx, tenant, p.Mandate, p.Currency); err != nil {
			return []string{err.Error()}
		}
	}
	return nil
}

// route asks an installation about an envelope's effect and destination, and returns that.
func (in Installation) route(d Descriptor, effect string, v envelope) (Destination, error) {
	name := v.Destination
	// Not the installation's only one: were that changed, a query would ask the wrong place.
	if name == "" && len(d.Destinations) == 1 {
		name = d.Destinations[0].Name
	}
	to, declared := d.destination(name)
	switch {
	case !slices.Contains(in.Effects, effect):
		return to, fault.New(errPolicy, "installation %q does not allow the effect %q", in.ID, effect)
	case name == "":
		return to, fault.New(errPolicy, "the envelope must name a destination: one of %s", strings.Join(in.Destinations, ", "))
	case !declared:
		return to, fault.New(errPolicy, "adapter %q declares no destination %.80q", d.ID, name)
	case !slices.Contains(in.Destinations, name):
		return to, fault.New(errPolicy, "installation %q does not allow the destination %q", in.ID, name)
	}
	return to, nil
}

// afford asks an installation about an envelope's spending.
func (in Installation) afford(v envelope) error {
	switch {
	case in.Mandate == "" && (v.Amount != 0 || v.Currency != "" || v.Mandate != ""):
		return fault.New(errPolicy, "installation %q does not spend, so the envelope takes no amount, currency or mandate", in.ID)
	case in.Mandate == "":
		return nil
	case v.Mandate != in.Mandate:
		return fault.New(errPolicy, "installation %q spends under the mandate %q, not %.80q", in.ID, in.Mandate, v.Mandate)
	case v.Currency != in.Currency:
		return fault.New(errPolicy, "installation %q spends %s, not %.40q", in.ID, in.Currency, v.Currency)
	case v.Amount < 1 || v.Amount > in.MaxAmount:
		return fault.New(errPolicy, "the amount is %d, but installation %q allows 1 to %d", v.Amount, in.ID, in.MaxAmount)
	}
	return nil
}
