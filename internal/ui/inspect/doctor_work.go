package inspect

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/listing"
)

const maxExamples = 5

// stuck is a check for one kind of row that somebody should deal with.
type stuck struct {
	check        string
	level        Level
	kind         Kind
	noun, advice string
	// Where is a condition that an index serves, and order is that index's.
	where, order string
}

func inStatus(check string, level Level, kind Kind, status, noun, advice string) stuck {
	advice += fmt.Sprintf(" To list them: towpath %ss list --status %s", kind, status)
	return stuck{check, level, kind, noun, advice, "status = '" + status + "' AND " + listing.Listed, "tenant, name, created_at"}
}

// unacknowledged leaves out the dead letters and failed compensations that went through after all, once
// a person has dealt with that. They can be neither retried nor cancelled, so nothing else would.
const unacknowledged = `NOT (acknowledged AND status = 'dead_letter') AND (status <> 'compensation_failed' OR NOT EXISTS (
	SELECT FROM towpath.effect u WHERE u.compensates = effect.pk AND u.acknowledged OFFSET 0))`

// A compensation that is a dead letter is counted as the failed compensation of the effect that it undoes.
const notACompensation = `compensates IS NULL`

func (s stuck) and(condition string) stuck {
	s.where += " AND " + condition
	return s
}

var stuckChecks = []stuck{
	inStatus("blocked_runs", Problem, KindRun, "blocked", "blocked run",
		"`towpath runs show ID` gives the cause. Deploy a fix, then use `towpath runs retry`."),
	inStatus("unknown_effects", Problem, KindEffect, "unknown", "unknown effect",
		"Have the providers asked with `towpath reconcile run`, or look each up and use `towpath effects resolve`."),
	{
		"held_effects", Problem, KindEffect, "held effect",
		"`towpath effects show ID` says what to mend. Each then goes on by itself. Those that only wait under a limit are not counted.",
		"status = 'held' AND turn IS NULL AND " + listing.Listed, "tenant, name, created_at",
	},
	inStatus("failed_compensations", Problem, KindEffect, "compensation_failed", "failed compensation",
		"These calls went through and were not undone. Fix the cause, then use `towpath effects retry`.").and(unacknowledged),
	inStatus("unknown_plans", Problem, KindPlan, "unknown", "unknown plan",
		"If their handlers have a Check, use `towpath reconcile run`. Or look each one's step up at the provider, then use `towpath plans resolve`."),
	inStatus("paused_plans", Warning, KindPlan, "paused", "paused plan",
		"Deal with the reason that `towpath plans show ID` gives, then use `towpath plans resume`."),
	inStatus("dead_letters", Warning, KindEffect, "dead_letter", "dead letter",
		"Fix the cause and use `towpath effects retry`, or dismiss them with `towpath effects cancel`.").and(unacknowledged).and(notACompensation),
	{
		"flagged_effects", Warning, KindEffect, "flagged effect",
		"Evidence contradicts their status: compare `towpath effects show ID` with the provider's records, put that right, " +
			"then use `towpath effects acknowledge`. To list them: towpath effects list --flagged",
		"flagged AND NOT acknowledged", "pk",
	},
	{
		"flagged_plans", Warning, KindPlan, "flagged plan",
		"A step succeeded after it had been resolved otherwise, and may have been paid for twice: compare `towpath plans show ID` " +
			"with the provider's records, put that right, then use `towpath plans acknowledge`.",
		audit.PlanFlagged, "pk",
	},
	{
		"uncompensated_runs", Warning, KindRun, "partly compensated run",
		"The note in `towpath runs show ID` names the compensations that failed. Check that their work has been undone since, " +
			"then use `towpath runs acknowledge`.",
		"note IS NOT NULL AND finished_at IS NOT NULL AND NOT " + audit.RunDealtWith, "tenant, pk",
	},
}

func (k Kind) nameColumn() string {
	if k == KindRun {
		return "workflow"
	}
	return "name"
}

func (d *doctor) stuckWork(ctx context.Context) (findings []Finding, err error) {
	for _, s := range stuckChecks {
		f := Finding{Check: s.check, Level: s.level, Remedy: s.advice}
		f.Examples, err = collect(ctx, d.q, `
			SELECT tenant, id, name, status, count(*) OVER () FROM (
				SELECT tenant, id, `+s.kind.nameColumn()+` AS name, status FROM towpath.`+string(s.kind)+`
				WHERE `+s.where+` AND ($1::text = '' OR tenant = $1) ORDER BY `+s.order+` LIMIT $2) found
			LIMIT $3`, []any{d.tenant, CountLimit, maxExamples}, func(r *Ref) []any {
			r.Kind = s.kind
			return []any{&r.Tenant, &r.ID, &r.Name, &r.Status, &f.Count}
		})
		if err != nil {
			return nil, err
		}
		if f.Summary = counted(f.Count, s.noun); f.Count == 0 {
			f = Finding{Check: s.check, Level: OK, Summary: "no " + s.noun + "s"}
		}
		findings = append(findings, f)
	}
	return findings, nil
}

// Work with no handler stays while the rest drains, so it is among the oldest that is pending. Work
// in any other status has had a handler, whose name is on record.
func unhandledSQL(kind Kind, statuses string) string {
	table, name := "towpath."+string(kind), kind.nameColumn()
	return `
	WITH gone AS (SELECT name FROM towpath.definition WHERE kind = $4 AND name <> ALL ($3::text[]))
	SELECT example[1], example[2], name, example[3], found FROM (
	SELECT name, min(ARRAY[tenant, id, status] COLLATE "C") AS example, least(count(*), $2) AS found FROM (
		(SELECT tenant, id, ` + name + ` AS name, status FROM ` + table + `
		 WHERE status BETWEEN 'pending' AND 'pending' AND status = ANY ('{pending,running}') AND ($1::text = '' OR tenant = $1)
		 ORDER BY status, pk LIMIT $5)
		UNION ALL
		(SELECT tenant, id, ` + name + `, status FROM ` + table + `
		 WHERE status IN (` + statuses + `) AND ` + listing.Listed + ` AND ($1 = '' OR tenant = $1) AND EXISTS (SELECT FROM gone)
		   AND ` + name + ` = ANY (ARRAY(SELECT name FROM gone))
		 ORDER BY status, tenant, ` + name + `, created_at LIMIT $5)) work
	WHERE name <> ALL ($3) GROUP BY name) names ORDER BY name LIMIT 50`
}

func (d *doctor) unhandled(ctx context.Context) (findings []Finding, err error) {
	for _, of := range []struct {
		kind           Kind
		what, statuses string
	}{{KindRun, "workflow", `'waiting'`}, {KindEffect, "effect", `'held', 'retrying', 'settling'`}, {KindPlan, "plan", `'paused'`}} {
		names := []string{}
		for _, w := range d.workers {
			names = append(names, w.Handles(of.kind)...)
		}
		err = d.q.Query(ctx, unhandledSQL(of.kind, of.statuses), []any{d.tenant, CountLimit, names, of.kind.job(), BacklogLimit}, func(row pg.Row) error {
			f, ref := Finding{Check: "handlers", Level: Problem}, Ref{Kind: of.kind}
			err := row.Scan(&ref.Tenant, &ref.ID, &ref.Name, &ref.Status, &f.Count)
			f.Summary = fmt.Sprintf("no worker that is up handles %s %q, which has %s unfinished", of.what, ref.Name, counted(f.Count, string(of.kind)))
			f.Remedy = fmt.Sprintf("Start one that does. If the name is a mistake, end its work. To list that: towpath %ss list --%s %s",
				of.kind, of.what, ShellWord(ref.Name))
			f.Examples = []Ref{ref}
			findings = append(findings, f)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return orOK(findings, "handlers", "all unfinished work has a worker that handles it"), nil
}
