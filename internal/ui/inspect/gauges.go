package inspect

import (
	"context"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// Gauge is a figure for monitoring, over all tenants.
type Gauge struct {
	Name, Unit, About string

	label string // what its readings differ by, if anything
	sql   string // gives that, and the value
}

// Reading is one value of a gauge.
type Reading struct {
	Gauge     string
	Label, Of string
	Value     float64
}

// Counts stop at BacklogLimit, so that reading them stays cheap just when there is trouble.
func countByStatus(table, statuses, more string) string {
	return `SELECT s, (SELECT count(*) FROM (SELECT FROM towpath.` + table + ` WHERE status = s AND ` + more + ` LIMIT 10000) found)
		FROM unnest('{` + statuses + `}'::text[]) AS s`
}

const listed = `status NOT IN ('pending', 'running')` // which lets the list indexes serve

// Gauges lists what ReadGauges reads.
var Gauges = []Gauge{
	{
		"towpath.effects.unknown.oldest_age", "s", "How long the oldest unknown effect has been unknown, or 0", "",
		`SELECT '', coalesce(extract(epoch FROM towpath.clock() - min(unknown_since)), 0) FROM towpath.effect WHERE status = 'unknown'`,
	},
	{
		"towpath.effects.stuck", "", "Effects that may need a person, up to 10,000", "status",
		countByStatus("effect", "unknown,held,settling,dead_letter,compensation_failed", listed+` AND (s <> 'held' OR turn IS NULL) AND `+unacknowledged) + `
		UNION ALL SELECT 'flagged', count(*) FROM (SELECT FROM towpath.effect WHERE flagged AND NOT acknowledged LIMIT 10000) found`,
	},
	{"towpath.runs.stuck", "", "Runs that need a person, up to 10,000", "status", countByStatus("run", "blocked", listed)},
	{
		"towpath.plans.stuck", "", "Plans that need a person, up to 10,000", "status", countByStatus("plan", "unknown,paused", listed) + `
		UNION ALL SELECT 'flagged', count(*) FROM (SELECT FROM towpath.plan WHERE ` + audit.PlanFlagged + ` LIMIT 10000) found`,
	},
	{
		"towpath.breakers", "", "Circuit breakers that are holding calls", "state",
		`SELECT s, (SELECT count(*) FROM towpath.breaker WHERE state = s) FROM unnest('{open,recovering,forced}'::text[]) AS s`,
	},
	{"towpath.workers", "", "Workers that hold a lease", "", `SELECT '', count(*) FROM towpath.worker_lease WHERE expires_at > clock_timestamp()`},
	{
		"towpath.reconciliation.enabled", "", "1 while the managed reconciliation schedule is on", "",
		`SELECT '', count(*) FROM towpath.reconcile_schedule WHERE every > interval '0'`,
	},
	{
		"towpath.certificate.remaining", "s", "How long an adapter's certificate still counts", "adapter",
		`SELECT a.id, CASE WHEN a.withdrawn_by IS NULL THEN greatest(extract(epoch FROM c.expires_at - towpath.clock()), 0) ELSE 0 END
		 FROM towpath.adapter a LEFT JOIN towpath.certificate c ON c.adapter = a.id AND c.digest = a.digest ORDER BY 1 LIMIT 100`,
	},
	{Name: gaugeBreakUnknown, About: "Effects and plans that are unknown because of a failover or a restore, up to 10,000"},
	{Name: gaugeCallsWait, About: "1 while calls wait for an inquiry into a change of server"},
	{Name: gaugeLastBreak, Unit: "s", About: "The Unix time of the last failover or restore that may have lost commits, or 0"},
	{Name: gaugeBacklog, About: "Jobs that are due, and that no worker has taken, up to 10,000"},
	{Name: gaugeBacklogAge, Unit: "s", About: "How long the oldest of those has been due"},
}

const (
	gaugeBacklog    = "towpath.backlog.jobs"
	gaugeBacklogAge = "towpath.backlog.oldest_age"
	maxQueues       = 100

	gaugeBreakUnknown = "towpath.break.unknown"
	gaugeCallsWait    = "towpath.break.calls_waiting"
	gaugeLastBreak    = "towpath.break.last_timestamp"
)

// ReadGauges reads every gauge.
func ReadGauges(ctx context.Context, e *engine.Engine) (all []Reading, err error) {
	for _, g := range Gauges {
		if g.sql == "" {
			continue
		}
		readings, err := collect(ctx, reader(e), g.sql, nil, func(r *Reading) []any {
			r.Gauge, r.Label = g.Name, g.label
			return []any{&r.Of, &r.Value}
		})
		if err != nil {
			return nil, err
		}
		all = append(all, readings...)
	}
	recovery, err := ReadRecovery(ctx, e, BacklogLimit)
	if err != nil {
		return nil, err
	}
	all = append(all, recovery.readings()...)
	backlogs, err := Backlogs(ctx, e)
	for _, b := range backlogs[:min(len(backlogs), maxQueues)] {
		all = append(all, Reading{gaugeBacklog, "queue", b.Queue, float64(b.Jobs)}, Reading{gaugeBacklogAge, "queue", b.Queue, b.Oldest.Seconds()})
	}
	return all, err
}

func (r Recovery) readings() []Reading {
	waiting, last := Reading{Gauge: gaugeCallsWait}, Reading{Gauge: gaugeLastBreak}
	if r.CallsWait {
		waiting.Value = 1
	}
	if b, found := r.lastLoss(); found {
		last.Value = float64(b.LostUntil.Unix())
	}
	return []Reading{
		{gaugeBreakUnknown, "kind", string(KindEffect), float64(r.Unknown.Effects)},
		{gaugeBreakUnknown, "kind", string(KindPlan), float64(r.Unknown.Plans)},
		waiting, last,
	}
}
