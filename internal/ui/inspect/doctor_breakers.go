package inspect

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// One that an operator has opened stays so until one closes it, which makes it a problem. Any other closes by itself.
func (d *doctor) breakers(ctx context.Context) (findings []Finding, _ error) {
	const check = "circuit_breakers"
	all, err := store.Of(d.e).Limits.Breakers(ctx, d.tenant)
	var forced, tripped []limits.Breaker
	for _, b := range all {
		if b.State == "forced" {
			forced = append(forced, b)
		} else {
			tripped = append(tripped, b)
		}
	}
	if len(forced) > 0 {
		findings = append(findings, Finding{
			Check: check, Level: Problem, Count: len(forced), Summary: "an operator has opened " + describeBreakers(forced),
			Remedy: "Once the calls may go: towpath breakers close NAME --tenant TENANT",
		})
	}
	if len(tripped) > 0 {
		findings = append(findings, Finding{
			Check: check, Level: Warning, Count: len(tripped), Summary: "failing calls have opened " + describeBreakers(tripped),
			Remedy: "Look at the provider. The calls go by themselves once it answers. For details: towpath breakers list --tenant TENANT",
		})
	}
	return orOK(findings, check, "every circuit breaker is closed"), err
}

func describeBreakers(all []limits.Breaker) string {
	oldest := all[0]
	return fmt.Sprintf("%s; that of %q in tenant %q has been open since %s, and holds %s", counted(len(all), "circuit breaker"),
		oldest.Name, oldest.Tenant, oldest.OpenedAt.UTC().Format(time.RFC3339), counted(min(oldest.Waiting, CountLimit), "call"))
}
