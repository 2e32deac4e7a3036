package runs

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
)

// The nearest source that has any is the one whose call the fork has reused.
const copyChunksSQL = `
	WITH RECURSIVE chain AS (
		SELECT source_pk, 1 AS depth FROM towpath.fork WHERE run_pk = $1
		UNION ALL
		SELECT f.*, depth + 1 FROM chain, LATERAL (SELECT source_pk FROM towpath.fork WHERE run_pk = chain.source_pk LIMIT 1) f),
	written AS MATERIALIZED (
		SELECT depth, c.* FROM chain, towpath.step_label($2, $3, $4, $5, $6) AS label, LATERAL (
			SELECT *, max(number) FILTER (WHERE value IS NULL) OVER (PARTITION BY name, step, attempt) AS voided FROM towpath.chunk
			WHERE run_pk + 0 = source_pk AND left(step, 600) COLLATE "C" BETWEEN left(label, 600) AND left(label, 600) || '[~'
			  AND (step = label OR starts_with(step, label || '['))) c),
	kept AS MATERIALIZED (
		SELECT *, row_number() OVER (PARTITION BY name ORDER BY number) AS place FROM written
		WHERE number > coalesce(voided, 0) AND depth = (SELECT min(depth) FROM written)),
	sums AS MATERIALIZED (SELECT name, count(*) AS chunks, sum(size) AS size FROM kept GROUP BY name),
	grown AS (
		INSERT INTO towpath.stream AS s SELECT $1, name, chunks, size FROM sums ORDER BY name
		ON CONFLICT (run_pk, name) DO UPDATE SET length = s.length + excluded.length, bytes = s.bytes + excluded.bytes RETURNING name, length),
	added AS (
		INSERT INTO towpath.chunk SELECT $1, length - chunks + place, attempt, kept.size, name, step, value FROM kept JOIN grown USING (name) JOIN sums USING (name))
	SELECT towpath.tell_readers($1)::text FROM grown LIMIT 1`

// CopyChunks gives a fork's streams what its source's call wrote, in the commit that records that call's success.
func CopyChunks(ctx context.Context, tx *pg.Tx, fork int64, generation int, key replay.Key) error {
	return pg.Exec(ctx, tx, copyChunksSQL, fork, generation, key.Branch, key.Name, key.Occurrence, key.Kind)
}
