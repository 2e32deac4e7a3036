package schedules

import (
	"cmp"
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/schedules/cron"
)

// Info is a schedule as it stands.
type Info struct {
	Key

	Workflow   string
	Input      []byte
	Spec       Spec
	Paused     bool
	NextTick   time.Time
	Waiting    int
	LastRunID  string
	LastStatus string // empty once retention has deleted that run
}

// List returns a tenant's schedules by id, without their inputs.
func (s Store) List(ctx context.Context, tenant string) ([]Info, error) {
	return s.read(ctx, `NULL::text`, `tenant = $1`, tenant)
}

// Get returns one schedule.
func (s Store) Get(ctx context.Context, key Key) (Info, error) {
	found, err := s.read(ctx, `input::text`, `tenant = $1 AND id = $2`, key.Tenant, key.ID)
	if err != nil || len(found) == 0 {
		return Info{}, cmp.Or(err, key.notFound())
	}
	return found[0], nil
}

func (s Store) read(ctx context.Context, input, where string, args ...any) (all []Info, err error) {
	err = s.DB.Query(ctx, `
		SELECT `+specColumns+`, tenant, id, workflow, `+input+`, paused, next_tick,
		       (SELECT count(*) FROM towpath.schedule_waiting WHERE schedule_pk = s.pk),
		       last_run_id, coalesce((SELECT status FROM towpath.run WHERE pk = s.last_run_pk), '')
		FROM towpath.schedule s WHERE `+where+` ORDER BY id`, args, func(row pg.Row) error {
		var i Info
		err := row.Scan(append(i.Spec.targets(), &i.Tenant, &i.ID, &i.Workflow, &i.Input, &i.Paused, pg.Time(&i.NextTick),
			&i.Waiting, &i.LastRunID, &i.LastStatus)...)
		i.Spec.Cron = cron.Stored(i.Spec.Cron)
		all = append(all, i)
		return err
	})
	return all, err
}
