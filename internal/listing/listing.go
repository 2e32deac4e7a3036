// Package listing finds a page of runs, effects, plans or events, newest first,
// in a time that hardly depends on how many are stored or how few of them match.
//
// One index serves every filter. It groups rows by status, tenant and name, so a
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
	CreatedAfter  time.Time // at or after
	CreatedBefore time.Time
	Before        int64 // a PK
	Limit         int
}

// Args returns $1 to $9 of this package's statements, and then the caller's own. Known lists the table's statuses.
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

func (t Table) sql(statement string) string {
	statement = strings.ReplaceAll(statement, "{matches}", `tenant = $1 AND ($2::text = '' OR {name} = $2)
		AND ($4::text = '' OR {id} COLLATE "C" BETWEEN $4 AND $5::text) AND ($8::bigint = 0 OR pk + 0 < $8)
		AND ($6::timestamptz IS NULL OR {created} >= $6) AND ($7::timestamptz IS NULL OR {created} < $7)`)
	return strings.NewReplacer("{table}", "towpath."+t.table, "{name}", t.name, "{id}", t.id, "{created}", t.created).Replace(statement)
}

// Page returns a query for the keys of a page. Usual is the status that the table's status index leaves out.
func (t Table) Page(usual string) string {
	return t.sql(`
		WITH RECURSIVE wanted AS (SELECT DISTINCT unnest($3::text[]) AS status),
		groups AS (
			SELECT status, '' AS name FROM wanted WHERE status NOT IN ('pending', 'running')
			UNION ALL
			SELECT g.status, next.name FROM groups g, LATERAL (
				SELECT {name} AS name FROM {table}
				WHERE status = g.status AND status NOT IN ('pending', 'running') AND tenant = $1
				  AND {name} > g.name AND ($2 = '' OR {name} = $2)
				ORDER BY {name} LIMIT 1) next)
		SELECT newest.pk FROM groups g, LATERAL (
			SELECT pk FROM {table}
			WHERE status = g.status AND status NOT IN ('pending', 'running') AND {name} = g.name AND {matches}
			ORDER BY pk + 0 DESC LIMIT $9) newest
		WHERE g.name <> ''
		UNION ALL
		SELECT newest.pk FROM wanted w, LATERAL (
			SELECT pk FROM {table}
			WHERE status BETWEEN w.status AND w.status AND status <> '` + usual + `' AND ($8 = 0 OR pk < $8) AND {matches}
			ORDER BY status DESC, pk DESC LIMIT $9) newest
		WHERE w.status IN ('pending', 'running')
		ORDER BY 1 DESC LIMIT $9`)
}

// Among is Page for the few rows that a condition finds through an index of its own.
func (t Table) Among(condition string) string {
	return t.sql(`
		SELECT pk FROM (SELECT pk, tenant, status, {name}, {id}, {created} FROM {table} WHERE ` + condition + ` OFFSET 0) few
		WHERE status = ANY ($3::text[]) AND {matches} ORDER BY pk DESC LIMIT $9`)
}

// EventPage is Page for events, which have no status. Those not yet fanned out are in another index.
var EventPage = Events.sql(`
	WITH RECURSIVE groups AS (
		SELECT '' AS name WHERE cardinality($3::text[]) = 0
		UNION ALL
		SELECT next.name FROM groups g, LATERAL (
			SELECT name FROM towpath.event WHERE tenant = $1 AND name > g.name AND ($2 = '' OR name = $2) ORDER BY name LIMIT 1) next)
	SELECT newest.pk FROM groups g, LATERAL (
		SELECT pk FROM towpath.event WHERE due_at IS NULL AND name = g.name AND {matches} ORDER BY pk + 0 DESC LIMIT $9) newest
	UNION ALL
	SELECT pk FROM towpath.event WHERE due_at IS NOT NULL AND {matches}
	ORDER BY 1 DESC LIMIT $9`)
