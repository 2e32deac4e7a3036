package plans

import (
	"context"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/listing"
)

// Statuses lists every status of a plan.
var Statuses = []checkpoint.Status{
	checkpoint.Pending, checkpoint.Running, checkpoint.Paused, checkpoint.Unknown, checkpoint.Stopped, checkpoint.Completed, checkpoint.Failed,
}

func listSQL(keys string) string {
	return `
	SELECT pk, tenant, id, name, steps, coalesce((SELECT id FROM towpath.run WHERE pk = run_pk), ''), coalesce(note, ''),
	       state::text, epoch, due_at, created_at, finished_at
	FROM towpath.plan WHERE pk = ANY (ARRAY(` + keys + `)) ORDER BY created_at DESC, pk DESC`
}

var pageSQL, labelledSQL = listSQL(listing.Plans.Page()), listSQL(listing.Plans.Labelled(`$11`, `true`))

// List returns the plans that a filter selects, without what only a runner needs.
func (s *Store) List(ctx context.Context, f listing.Filter) (all []Plan, err error) {
	statement, args := pageSQL, listing.Args(f, Statuses)
	if f.Labels != nil {
		statement, args = labelledSQL, append(args, string(f.Labels))
	}
	err = s.db.Reader().Query(ctx, statement, args, func(row pg.Row) error {
		var p Plan
		var stored checkpoint.Info
		err := row.Scan(&p.PK, &p.Tenant, &p.ID, &p.Name, &stored.Steps, &p.RunID, &p.Note, (*[]byte)(&p.Saved.State), &p.Saved.Revision,
			pg.Time(&stored.NotBefore), pg.Time(&p.CreatedAt), pg.Time(&p.FinishedAt))
		if err == nil {
			p.Info, err = p.Saved.Info()
		}
		p.Info.Steps, p.Info.NotBefore = stored.Steps, stored.NotBefore
		all = append(all, p)
		return err
	})
	return all, err
}
