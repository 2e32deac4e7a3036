// Package listing finds a page of runs, effects, plans or events, newest first,
// in a time that hardly depends on how many are stored or how few of them match.
//
// The indexes group rows by status, tenant and name, so a
// page is the newest rows of each group that the filter allows, merged.
// The statements are for pg.DB.Reader, whose plans drop the conditions that are not in use.
package listing

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Filter selects rows of one tenant. But for Tenant and Limit, zero fields select all.
type Filter struct {
	Tenant        string
	Name          string
	Statuses      []string
	IDPrefix      string
	Labels        []byte    // JSON
	CreatedAfter  time.Time // at or after
	CreatedBefore time.Time
	Before        int64     // the PK of the row that the page follows
	BeforeAt      time.Time // when that was created; if zero, the row must still exist
	Limit         int
}

// Args returns $1 to $10 of this package's statements, and then the caller's own. Known lists the table's statuses.
func Args[Status ~string](f Filter, known []Status, more ...any) []any {
	if len(f.Statuses) == 0 {
		f.Statuses = pg.Pluck(known, func(s Status) string { return string(s) })
	}
	var lastID string // no id that has the prefix sorts after it
	if f.IDPrefix != "" {
		lastID = f.IDPrefix + strings.Repeat(string(utf8.MaxRune), payload.MaxName/utf8.UTFMax+1)
	}
	return append([]any{
		f.Tenant, f.Name, f.Statuses, f.IDPrefix, lastID, pg.NullTime(f.CreatedAfter), pg.NullTime(f.CreatedBefore), f.Before, f.Limit,
		pg.NullTime(f.BeforeAt),
	}, more...)
}

// Table says what a table calls the columns that a Filter tests.
type Table struct{ table, name, id, created string }

// The tables that are listed.
var (
	Runs    = Table{"run", "workflow", "id", "created_at"}
	Effects = Table{"effect", "name", "id", "created_at"}
	Plans   = Table{"plan", "name", "id", "created_at"}
	Events  = Table{"event", "name", "key", "emitted_at"}
)

// Listed is the condition of the indexes, which a statement must spell out to use them.
const Listed = `status || '' <> 'running'`

// The row that a page ends before: the cursor's, or the end of the period if that is earlier.
const boundSQL = `bound AS MATERIALIZED (
	SELECT * FROM (VALUES (coalesce($7::timestamptz, 'infinity'), 0::bigint),
	                      (coalesce($10::timestamptz, (SELECT {created} FROM {table} WHERE pk = $8::bigint)), $8)) b(at, pk)
	ORDER BY at, pk LIMIT 1)`

// sql completes a statement that selects pk and created from the rows of a page, and perhaps more.
func (t Table) sql(with, rows string) string {
	statement := strings.NewReplacer(
		"{in group}", `status = g.status AND `+Listed+` AND tenant = $1 AND {name} = g.name`,
		"{named}", `tenant = $1 AND ($2::text = '' OR {name} = $2)`,
		"{prefixed}", `($4::text = '' OR {id} COLLATE "C" BETWEEN $4 AND $5::text)`,
		"{in period}", `($6::timestamptz IS NULL OR {created} >= $6)
			AND ($7 IS NULL AND $8 = 0 OR ({created}, pk) < ((SELECT at FROM bound), (SELECT pk FROM bound)))`,
	).Replace(`WITH RECURSIVE ` + boundSQL + with + ` SELECT pk FROM (` + rows + `) page ORDER BY created DESC, pk DESC LIMIT $9`)
	return strings.NewReplacer("{table}", "towpath."+t.table, "{name}", t.name, "{id}", t.id, "{created}", t.created).Replace(statement)
}

const groupsSQL = `, groups AS (
	SELECT DISTINCT unnest($3::text[]) AS status, '' AS name
	UNION ALL
	SELECT g.status, next.name FROM groups g, LATERAL (
		SELECT {name} AS name FROM {table} WHERE status = g.status AND ` + Listed + ` AND {named} AND {name} > g.name
		ORDER BY {name} LIMIT 1) next)`

// If most ids have the prefix, a group's newest rows fill the page. If they do not, it is
// quicker to sort all that have it than to read on.
const pageSQL = `
	SELECT newest.* FROM groups g, LATERAL (
		SELECT pk, {created} AS created FROM {table} WHERE {in group} AND {in period} ORDER BY {created} DESC, pk DESC LIMIT $9::integer) newest
	WHERE $4::text = '' AND g.name <> ''
	UNION ALL
	SELECT newest.* FROM groups g, LATERAL (
		WITH recent AS (
			SELECT pk, {created}, {prefixed} AS fits FROM {table} WHERE {in group} AND {in period} ORDER BY {created} DESC, pk DESC LIMIT 3 * $9),
		verdict AS MATERIALIZED (SELECT count(*) < 3 * $9 OR count(*) FILTER (WHERE fits) >= $9 AS enough FROM recent)
		SELECT pk, {created} FROM recent WHERE fits AND (SELECT enough FROM verdict)
		UNION ALL
		SELECT * FROM (SELECT pk, {created} FROM {table} WHERE {in group} AND {prefixed} ORDER BY {id} COLLATE "C" OFFSET 0) prefixed
		WHERE {in period} AND NOT (SELECT enough FROM verdict)) newest
	WHERE $4 <> '' AND g.name <> ''
	UNION ALL
	SELECT pk, {created} FROM (SELECT pk, tenant, {name}, {id}, {created} FROM {table} WHERE status = 'running' OFFSET 0) running
	WHERE 'running' = ANY ($3) AND {named} AND {prefixed} AND {in period}`

// Page returns a query for the keys of a page.
func (t Table) Page() string {
	if t == Effects {
		return t.sql(groupsSQL+markerGroupsSQL, pageSQL+" UNION ALL "+markerPageSQL)
	}
	return t.sql(groupsSQL, pageSQL)
}

// Among is Page for the few rows that a condition finds through an index of its own.
func (t Table) Among(condition string) string {
	status := "status"
	if t == Effects {
		status = markerStatusSQL
	}
	return t.sql("", `
		SELECT pk, {created} AS created FROM (SELECT pk, tenant, `+status+`, {name}, {id}, {created} FROM {table} WHERE `+condition+` OFFSET 0) few
		WHERE status = ANY ($3::text[]) AND {named} AND {prefixed} AND {in period}`)
}

// Labelled is Page for the rows that have all the labels in an argument such as $12, and of which a condition holds.
// It walks the index of the label that the fewest rows have.
func (t Table) Labelled(labels, condition string) string {
	status := "status"
	if t == Effects {
		status = markerStatusSQL
	}
	return t.sql(`, rarest AS MATERIALIZED (
		SELECT * FROM jsonb_each_text(`+labels+`::text::jsonb) wanted ORDER BY (
			SELECT count(*) FROM (
				SELECT FROM towpath.label WHERE tenant = $1 AND key = wanted.key AND value = wanted.value AND kind = '`+t.table+`' LIMIT 2000) some_rows)
		LIMIT 1)`, `
		SELECT pk, created_at AS created FROM (
			SELECT row_pk AS pk, created_at FROM towpath.label
			WHERE tenant = $1 AND key = (SELECT key FROM rarest) AND value = (SELECT value FROM rarest) AND kind = '`+t.table+`') indexed
		WHERE {in period} AND (
			SELECT status = ANY ($3::text[]) AND {named} AND {prefixed} AND labels @> `+labels+`::text::jsonb AND `+condition+`
			FROM (SELECT `+status+`, tenant, {name}, {id}, labels, `+labelledColumns[t]+` FROM {table} WHERE pk = indexed.pk) found)
		ORDER BY created_at DESC, pk DESC LIMIT $9`)
}

// The further columns that a condition of Labelled may test.
var labelledColumns = map[Table]string{Runs: "parent_pk", Effects: "run_pk, flagged, acknowledged", Plans: "run_pk"}

// EventPage is Page for events, which have no status. Those not yet fanned out are in another index.
var EventPage = Events.sql(`, groups AS (
	SELECT '' AS name WHERE cardinality($3::text[]) = 0
	UNION ALL
	SELECT next.name FROM groups g, LATERAL (SELECT name FROM towpath.event WHERE {named} AND name > g.name ORDER BY name LIMIT 1) next)`, `
	SELECT newest.* FROM groups g, LATERAL (
		SELECT pk, emitted_at AS created FROM towpath.event WHERE due_at IS NULL AND tenant = $1 AND name = g.name AND {prefixed} AND {in period}
		ORDER BY emitted_at DESC, pk DESC LIMIT $9) newest
	UNION ALL
	SELECT pk, emitted_at FROM towpath.event WHERE due_at IS NOT NULL AND {named} AND {prefixed} AND {in period}`)
