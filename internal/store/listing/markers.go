package listing

// The marker of an effect that succeeded stores no status, and has narrower indexes of its own: see 51_markers.sql.
const (
	markerStatusSQL = `coalesce(status, 'succeeded') AS status`
	inMarkerGroup   = `status IS NULL AND tenant = $1 AND name = g.name`
)

const markerGroupsSQL = `, marker_groups AS (
	SELECT '' AS name WHERE 'succeeded' = ANY ($3::text[])
	UNION ALL
	SELECT next.name FROM marker_groups g, LATERAL (
		SELECT name FROM towpath.effect WHERE status IS NULL AND {named} AND name > g.name ORDER BY name LIMIT 1) next)`

// This goes as pageSQL does. One index lacks the key that orders rows of the same age, so all of those are read.
// The other holds only the start of each id.
const markerPageSQL = `
	SELECT newest.* FROM marker_groups g, LATERAL (
		WITH recent AS (
			SELECT pk, created_at, {prefixed} AS fits FROM towpath.effect WHERE ` + inMarkerGroup + ` AND {in period}
			ORDER BY created_at DESC FETCH FIRST (3 * $9) ROWS WITH TIES),
		verdict AS MATERIALIZED (SELECT count(*) < 3 * $9 OR count(*) FILTER (WHERE fits) >= $9 AS enough FROM recent)
		SELECT pk, created_at FROM recent WHERE fits AND (SELECT enough FROM verdict)
		UNION ALL
		SELECT * FROM (
			SELECT pk, created_at FROM towpath.effect
			WHERE ` + inMarkerGroup + ` AND {prefixed} AND left(id, 24) COLLATE "C" BETWEEN left($4, 24) AND left($5, 24)
			ORDER BY left(id, 24) COLLATE "C" OFFSET 0) prefixed
		WHERE {in period} AND NOT (SELECT enough FROM verdict)) newest
	WHERE g.name <> ''`
