package inspect

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/pg"
)

// A signal may come before its run waits for it, so a queued one is no finding by itself. It is one if its run is parked in a wait
// for signals, and either that wait began as one for this very signal, or no run of the workflow is known to wait for that name.
const unreceivedSQL = `
	WITH unread AS (
		(SELECT run_pk, name, key, set_aside FROM towpath.signal WHERE consumed_at IS NULL AND kind = 'signal' ORDER BY run_pk DESC LIMIT $3)
		UNION ALL
		(SELECT run_pk, name, key, set_aside FROM towpath.signal WHERE set_aside IS NOT NULL ORDER BY pk DESC LIMIT $3)),
	found AS (
		SELECT r.*, s.name, s.set_aside FROM unread s, LATERAL (
			SELECT tenant, id, workflow, status FROM towpath.run
			WHERE pk = s.run_pk AND finished_at IS NULL AND ($1::text = '' OR tenant = $1) LIMIT 1) r
		WHERE s.set_aside IS NOT NULL OR (
			r.status = 'waiting' AND NOT EXISTS (SELECT FROM towpath.wake WHERE run_pk = s.run_pk) AND EXISTS (
				SELECT FROM (
					SELECT DISTINCT ON (branch, name, occurrence) * FROM (
						SELECT branch, name, occurrence, seq, kind, status, output FROM towpath.journal WHERE run_pk = s.run_pk ORDER BY seq DESC LIMIT 20) j
					ORDER BY branch, name, occurrence, seq DESC) wait,
					concat(s.name, '[' || nullif(s.key, '') || ']') AS label
				WHERE wait.status = 'started' AND wait.kind IN ('signal', 'select') AND (
					(wait.kind = 'signal' AND wait.name = label) OR strpos(wait.output::text, towpath.quoted('signal ' || towpath.quoted(label))) > 0
					OR NOT EXISTS (SELECT FROM towpath.definition WHERE kind = 'signal' AND name = r.workflow || chr(9) || s.name)))))
	SELECT example[1], example[2], workflow, example[3], name, why, found FROM (
		SELECT workflow, name, coalesce(min(set_aside), '') AS why, min(ARRAY[tenant, id, status] COLLATE "C") AS example, least(count(*), $2) AS found
		FROM found GROUP BY workflow, name, set_aside IS NULL) groups
	ORDER BY found DESC, workflow, name LIMIT 20`

// How many queued signals are looked at, from the newest runs on.
const signalsLookedAt = 5000

func (d *doctor) unreceivedSignals(ctx context.Context) (findings []Finding, err error) {
	err = d.q.Query(ctx, unreceivedSQL, []any{d.tenant, CountLimit, signalsLookedAt}, func(row pg.Row) error {
		f, ref := Finding{Check: "unreceived_signals", Level: Warning}, Ref{Kind: KindRun}
		var signal, why string
		err := row.Scan(&ref.Tenant, &ref.ID, &ref.Name, &ref.Status, &signal, &why, &f.Count)
		f.Summary = fmt.Sprintf("%s named %q, which no run of %q receives", counted(f.Count, "signal"), signal, ref.Name)
		f.Remedy = "If a deploy renamed the signal, have the code receive the old name too. If the sender mistyped it, send it again. " +
			"To see the names: towpath definitions " + ShellWord(ref.Name)
		if why != "" {
			f.Summary = fmt.Sprintf("%s named %q, which runs of %q have set aside: %s", counted(f.Count, "signal"), signal, ref.Name, why)
			f.Remedy = "`towpath runs export ID` has each value. Send it again in the shape that this shows: towpath definitions " + ShellWord(ref.Name)
		}
		f.Examples = []Ref{ref}
		findings = append(findings, f)
		return err
	})
	return orOK(findings, "unreceived_signals", "no signal waits in vain"), err
}
