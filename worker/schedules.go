package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/internal/store/schedules/cron"
	"github.com/towpath-dev/towpath/internal/ui/configfile"
	"github.com/towpath-dev/towpath/scheduler"
)

// configActor is who acts when a worker applies its own settings.
const configActor = definitions.ConfigActor

// scheduleEntry is a table under [schedules] in the config file.
type scheduleEntry struct {
	Workflow      string              `toml:"workflow"`
	Tenant        string              `toml:"tenant"`
	Input         any                 `toml:"input"`
	Cron          string              `toml:"cron"`
	Every         configfile.Duration `toml:"every"`
	Zone          string              `toml:"zone"`
	From          configfile.Date     `toml:"from"`
	Until         configfile.Date     `toml:"until"`
	Jitter        configfile.Duration `toml:"jitter"`
	Overlap       string              `toml:"overlap"`
	CatchUp       string              `toml:"catch_up"`
	CatchUpWindow configfile.Duration `toml:"catch_up_window"`
}

type schedule struct {
	tenant, id, workflow string
	input                json.RawMessage
	spec                 scheduler.Spec
}

// read checks all that can be checked with no database, so that a bad file changes nothing.
func (e scheduleEntry) read(id string) (schedule, error) {
	s := schedule{tenant: cmp.Or(e.Tenant, store.DefaultTenant), id: id, workflow: e.Workflow, spec: scheduler.Spec{
		Cron: e.Cron, Every: e.Every.Duration, Zone: e.Zone, Jitter: e.Jitter.Duration,
		Overlap: scheduler.Overlap(e.Overlap), CatchUp: scheduler.CatchUp(e.CatchUp), CatchUpWindow: e.CatchUpWindow.Duration,
	}}
	zone, err := cron.Zone(e.Zone)
	if err != nil {
		return s, fmt.Errorf("zone is %.70q: %w", e.Zone, err)
	}
	var fromErr, untilErr, inputErr error
	s.spec.From, fromErr = e.From.In("from", zone, false)
	s.spec.Until, untilErr = e.Until.In("until", zone, true)
	s.input, inputErr = payload.Encode("input", e.Input, payload.DefaultMaxBytes)
	_, specErr := scheduler.Preview(s.spec, time.Now(), 1)
	return s, errors.Join(payload.CheckName("its id", id), payload.CheckName("workflow", s.workflow), payload.CheckName("tenant", s.tenant),
		fromErr, untilErr, inputErr, specErr)
}

func (a *App) setSchedules(ctx context.Context) error {
	for _, s := range a.settings.schedules {
		if err := scheduler.SetByName(ctx, a.Engine.Tenant(s.tenant), s.id, s.workflow, s.input, s.spec, engine.Actor(configActor)); err != nil {
			return err
		}
	}
	if every := a.settings.reconcileEvery; every != nil {
		return scheduler.ConfigureReconciliation(ctx, a.Engine, *every)
	}
	return nil
}
