package inspect

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Off is the default, so it counts only while effects or plans wait for it.
func (d *doctor) reconciliation(ctx context.Context) ([]Finding, error) {
	r, _, err := store.Of(d.e).Schedules.Reconciliation(ctx)
	if err != nil {
		return nil, err
	}
	waiting, err := pg.One(ctx, d.q, `
		SELECT FROM towpath.effect WHERE status = 'unknown' AND ($1::text = '' OR tenant = $1)
		UNION ALL SELECT FROM towpath.plan WHERE `+effects.CheckablePlanSQL+` AND ($1 = '' OR tenant = $1) LIMIT 1`, []any{d.tenant})
	f := Finding{Check: "reconciliation", Level: OK, Summary: fmt.Sprintf("reconciliation runs every %s", r.Every)}
	switch {
	case r.Every == 0 && waiting:
		f.Level, f.Summary, f.Remedy = Warning, "reconciliation is off, so nothing asks the providers about the unknown effects", "towpath reconcile enable"
	case r.Every == 0:
		f.Summary = "reconciliation is off, and no effect waits for it"
	case r.Last != nil && r.Last.Code == "failed":
		f.Level, f.Summary, f.Remedy = Warning, "the last reconciliation pass could not begin", "Read the log of worker "+r.Last.Worker+"."
	case r.Last != nil && r.Last.Code == "unserved" && waiting:
		f.Level, f.Summary = Warning, "the last reconciliation pass met unknown effects that no worker can check"
		f.Remedy = "Give their handlers a Check, or use `towpath effects resolve`."
	}
	return []Finding{f}, err
}

// The host's word on a certificate's evidence is not asked, since only its workers have that.
func (d *doctor) certificates(ctx context.Context) (findings []Finding, err error) {
	all, err := adapters.New(d.e, adapters.Config{}).ListAdapters(ctx)
	for _, a := range all {
		f := Finding{Check: "certificates", Count: 1}
		switch id := a.Descriptor.ID; {
		case a.Problem != "":
			f.Level, f.Summary = Problem, fmt.Sprintf("adapter %q is refused, so its effects are held: %s", id, a.Problem)
		case a.Expiring:
			f.Level, f.Summary = Warning, fmt.Sprintf("the certificate of adapter %q expires at %s", id, a.ExpiresAt.Format(time.RFC3339))
		default:
			continue
		}
		f.Remedy = "Certify it again, or start a worker that renews its certificate. For details: towpath adapters show " + ShellWord(a.Descriptor.ID)
		findings = append(findings, f)
	}
	return orOK(findings, "certificates", "no adapter's certificate is missing or expiring"), err
}
