package dispatch

import (
	"regexp"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/notify"
)

// driver is River's own, but for its listener, and for how its fetch, completion and scheduling are planned.
// Left to itself the planner plans them again and again, and will read the whole table to mark a few jobs.
type driver struct {
	*riverpgxv5.Driver

	executor riverdriver.Executor
	bus      *notify.Bus
}

func newDriver(db *pg.DB, bus *notify.Bus) driver {
	d := riverpgxv5.New(db.Pool)
	// The struct hides Commit. If River saw one, it would begin no transaction of its own.
	return driver{d, struct{ riverdriver.Executor }{d.UnwrapExecutor(db.Steered(steer))}, bus}
}

func (d driver) GetExecutor() riverdriver.Executor { return d.executor }

func (d driver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return &listener{Listener: d.Driver.GetListener(params), bus: d.bus}
}

// joins are where those statements join the few jobs in hand to the table.
var joins = regexp.MustCompile(`river_job\.id = ((?:locked_jobs|job_input|job_updates|updated_jobs)\.id)`)

// steer goes by the text, so a River that words them otherwise simply runs them in its own way.
func steer(statement string) (string, bool) {
	reworded := joins.ReplaceAllString(statement, "river_job.id = ANY (ARRAY[$1])")
	return reworded, len(reworded) != len(statement)
}
