package retention

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// markerSQL turns the effect e into a marker. A marker stays for ever, so it keeps only what stops a repeat,
// what late evidence is judged by, and what lists show. 51_markers.sql says how the nulls are read.
//
// The new epoch fences a save that read the payloads. An empty result stays, since Wait can still return it.
const markerSQL = `
	epoch = epoch + 1, status = nullif(status, 'succeeded'), input = NULL, pieces = NULL, watched = NULL, headers = NULL, labels = NULL, note = NULL, unreadable = false,
	output = CASE WHEN pg_column_size(output) < 16 AND output::text = '{}' THEN output END,
	policy = CASE WHEN policy ->> 'repeat_safe' IS NOT NULL THEN '{"repeat_safe":true}'::json END,
	run_pk = (SELECT pk FROM towpath.run WHERE pk = e.run_pk), doubt_from = nullif(doubt_from, 0),
	queue = nullif(queue, '` + jobs.QueueEffects + `'), line_pk = NULL, job_id = NULL, revived_after = NULL, break_pk = NULL,
	first_sent_at = NULL, checked_at = NULL, check_owner = NULL, check_until = NULL, check_answer = NULL,
	token = CASE WHEN ` + endedLately + ` THEN token END,
	deadline = CASE WHEN ` + endedLately + ` THEN deadline END,
	reported_at = CASE WHEN ` + endedLately + ` THEN reported_at END,
	stray_until = CASE WHEN ` + endedLately + ` THEN stray_until END`

// Under a short retention, an inquiry or a provider's answer may still be on its way, and needs the facts of the last attempt.
const endedLately = `finished_at > (SELECT towpath.clock() - interval '1 day')`

// unlinkMarkers takes markers that are older than the deletion of their runs out of the index of runs' effects.
// One that is locked stays in it, which costs only the room.
func unlinkMarkers(ctx context.Context, tx *pg.Tx, runs []int64) (full bool, err error) {
	_, err = pg.One(ctx, tx, `
		WITH unlinked AS (
			UPDATE towpath.effect SET run_pk = NULL WHERE pk = ANY (ARRAY(
				SELECT pk FROM towpath.effect WHERE run_pk = ANY ($1::bigint[]) AND input IS NULL
				LIMIT `+rowsAtOnce+` FOR NO KEY UPDATE SKIP LOCKED))
			RETURNING true)
		SELECT count(*) = `+rowsAtOnce+` FROM unlinked`, []any{runs}, &full)
	return full, err
}
