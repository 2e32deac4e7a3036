package inspect

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
)

// KindSchedule is a further kind that a search finds.
const KindSchedule Kind = "schedule"

// Query is a search of all tenants.
type Query struct {
	Text string
	// Patience is when it stops reading on. It reads Stride rows of a kind at a time.
	Patience time.Duration
	Stride   int
	// After has it go on from where the scan of one kind stopped, and look at nothing else.
	After *Ref
}

// Found is what a search found.
type Found struct {
	Hits  []Hit
	Scans []Scan
	// Capped means that a label or a reference may have more matches than MaxHits of one kind.
	Capped bool
}

// Hit is one match.
type Hit struct {
	Ref

	By        string // id, label, reference or idempotency key
	CreatedAt time.Time
}

// Scan says how far a search has looked through one kind, which it does by tenant and id.
type Scan struct {
	Kind  Kind
	Rows  int  // that it has looked at
	About int  // how many there are, by Postgres's estimate; 0 if it has none
	Last  *Ref // nil if it has looked at them all

	hits []Ref
}

// MaxHits is how many matches of one kind a search stops at.
const MaxHits = 50

var keyShape = regexp.MustCompile(`^tp_[0-9a-f]{32}$`)

// Search looks for a part of an id in any letter case, a label as NAME=VALUE, a provider's reference, or an idempotency key.
func Search(ctx context.Context, e *engine.Engine, q Query) (found Found, err error) {
	if err := store.EnterForAll(ctx, e, "a search"); err != nil {
		return found, err
	}
	if limit := 2*payload.MaxName + 1; len(q.Text) > limit {
		return found, fault.New(fault.TooLarge, "the search is %d bytes, over the limit of %d", len(q.Text), limit)
	}
	if q.Text == "" || fault.Text(q.Text) != q.Text {
		return found, fault.New(fault.Invalid, "give some text to search for")
	}
	s := searcher{Query: q, q: reader(e), until: time.Now().Add(q.Patience)}
	kinds, scan, by := []Kind{KindRun, KindEffect, KindPlan, KindSchedule}, s.scanIDs, "id"
	if keyShape.MatchString(strings.ToLower(q.Text)) {
		kinds, scan, by = []Kind{KindEffect, KindPlan}, s.scanKeys, "idempotency key"
	}
	if q.After == nil {
		if found.Hits, err = s.byIndex(ctx); err != nil {
			return found, err
		}
		counts := map[Kind]int{}
		for _, hit := range found.Hits {
			counts[hit.Kind]++
			found.Capped = found.Capped || counts[hit.Kind] == MaxHits
		}
	}
	for _, kind := range kinds {
		if q.After == nil || q.After.Kind == kind {
			found.Scans = append(found.Scans, Scan{Kind: kind, Last: cmp.Or(q.After, &Ref{Kind: kind})})
		}
	}
	errs := make([]error, len(found.Scans))
	var scans sync.WaitGroup
	for i := range found.Scans {
		scans.Go(func() { errs[i] = scan(ctx, &found.Scans[i]) })
	}
	scans.Wait()
	for i := range found.Scans {
		hits, err := s.describe(ctx, &found.Scans[i], by)
		found.Hits, errs[i] = append(found.Hits, hits...), errors.Join(errs[i], err)
	}
	return found, errors.Join(errs...)
}

type searcher struct {
	Query

	q     pg.Querier
	until time.Time
}

func (k Kind) hitColumns() string {
	if k == KindSchedule {
		return `'schedule', tenant, id, workflow, CASE WHEN paused THEN 'paused' ELSE 'active' END, NULL::timestamptz`
	}
	return `'` + string(k) + `', tenant, id, ` + k.nameColumn() + `, coalesce(status, 'succeeded'), created_at`
}

func (s *searcher) hits(ctx context.Context, by, statement string, args ...any) ([]Hit, error) {
	return collect(ctx, s.q, statement, args, func(h *Hit) []any {
		h.By = by
		return []any{(*string)(&h.Kind), &h.Tenant, &h.ID, &h.Name, &h.Status, pg.Time(&h.CreatedAt)}
	})
}

// The labels' index begins with the tenant, so this hops from one to the next.
var labelledSQL = `
	WITH RECURSIVE tenants AS (
		SELECT '' AS one
		UNION ALL
		SELECT next.* FROM tenants, LATERAL (SELECT tenant FROM towpath.label WHERE tenant > one ORDER BY tenant LIMIT 1) next),
	newest AS MATERIALIZED (
		SELECT kind, row_pk, row_number() OVER (PARTITION BY kind ORDER BY created_at DESC) AS place
		FROM tenants, unnest('{run,effect,plan}'::text[]) AS kind, LATERAL (
			SELECT row_pk, created_at FROM towpath.label l WHERE tenant = one AND key = $1 AND value = $2 AND l.kind = kind.kind ORDER BY created_at DESC LIMIT $3) some_rows) ` +
	strings.Join(pg.Pluck([]Kind{KindRun, KindEffect, KindPlan}, func(k Kind) string {
		return `(SELECT ` + k.hitColumns() + ` FROM towpath.` + string(k) + `
			WHERE pk = ANY (ARRAY(SELECT row_pk FROM newest WHERE kind = '` + string(k) + `' AND place <= $3)) ORDER BY created_at DESC)`
	}), " UNION ALL ")

func (s *searcher) byIndex(ctx context.Context) ([]Hit, error) {
	hits, err := s.hits(ctx, "reference", `SELECT `+KindEffect.hitColumns()+`
		FROM towpath.effect WHERE left(reference, 200) COLLATE "C" = left($1, 200) AND reference = $1 LIMIT $2`, s.Text, MaxHits)
	if name, value, isLabel := strings.Cut(s.Text, "="); isLabel && err == nil {
		labelled, err := s.hits(ctx, "label", labelledSQL, strings.TrimSpace(name), strings.TrimSpace(value), MaxHits)
		return append(hits, labelled...), err
	}
	return hits, err
}

// describe returns a scan's hits, and notes the size of a table that it has not finished.
func (s *searcher) describe(ctx context.Context, scan *Scan, by string) ([]Hit, error) {
	table := `towpath.` + string(scan.Kind)
	if scan.Last != nil {
		if _, err := pg.One(ctx, s.q, `SELECT greatest(reltuples, 0)::bigint FROM pg_class WHERE oid = '`+table+`'::regclass`, nil, &scan.About); err != nil {
			return nil, err
		}
	}
	if scan.hits == nil {
		return nil, nil
	}
	return s.hits(ctx, by, `
		SELECT found.* FROM unnest($1::text[], $2::text[]) AS hit(its_tenant, its_id), LATERAL (
			SELECT `+scan.Kind.hitColumns()+` FROM `+table+` WHERE tenant = its_tenant AND id = its_id LIMIT 1) found`,
		pg.Pluck(scan.hits, func(r Ref) string { return r.Tenant }), pg.Pluck(scan.hits, func(r Ref) string { return r.ID }))
}

// stride selects the next rows of a scan, which an index has in this order.
func (k Kind) stride(more string) string {
	return `SELECT tenant, id` + more + ` FROM towpath.` + string(k) + ` WHERE (tenant, id) > ($1::text, $2::text) ORDER BY tenant, id LIMIT $3::integer`
}

// scanIDs has the server return only the matches and the last row of each stride.
func (s *searcher) scanIDs(ctx context.Context, scan *Scan) error {
	like, exact := patterns(s.Text)
	statement := `
		SELECT tenant, id, n, fits FROM (SELECT *, row_number() OVER (ROWS UNBOUNDED PRECEDING) AS n FROM (` + scan.Kind.stride("") + `) stride) numbered,
		LATERAL (SELECT CASE WHEN lower(id COLLATE "C") LIKE $4 THEN id COLLATE "C" ~ $5 ELSE false END) AS f(fits)
		WHERE fits OR n = $3 LIMIT $6`
	for more := true; more; more = scan.Last != nil && len(scan.hits) < MaxHits && time.Now().Before(s.until) {
		last, n := *scan.Last, 0
		err := s.q.Query(ctx, statement, []any{last.Tenant, last.ID, s.Stride, like, exact, MaxHits - len(scan.hits)}, func(row pg.Row) error {
			var fits bool
			err := row.Scan(&last.Tenant, &last.ID, &n, &fits)
			if fits {
				scan.hits = append(scan.hits, last)
			}
			return err
		})
		if err != nil {
			return err
		}
		if scan.Rows, scan.Last = scan.Rows+n, &last; n < s.Stride && len(scan.hits) < MaxHits {
			scan.Last = nil
		}
	}
	return nil
}

// patterns returns a quick one that passes any letter beyond ASCII, and then an exact one. Neither depends on the database's locale.
func patterns(text string) (like, exact string) {
	for _, r := range text {
		switch {
		case r > unicode.MaxASCII:
			like += "%"
		case strings.ContainsRune(`%_\`, r):
			like += `\` + string(r)
		default:
			like += string(unicode.ToLower(r))
		}
		exact += "(?:" + regexp.QuoteMeta(string(r))
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			exact += "|" + string(other)
		}
		exact += ")"
	}
	return "%" + like + "%", exact
}
