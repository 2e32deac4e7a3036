package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
)

// Pile is work that waits for a person, in groups that have one name and one cause.
type Pile struct {
	Items  []Item  // oldest first
	Groups []Group // largest first
}

// Item is one run, effect or plan of a pile.
type Item struct {
	Ref

	Group         string // its key
	Since         time.Time
	Step, Attempt int
	Flagged       bool
}

// Group is the items that have one name and one cause.
type Group struct {
	Key         string
	Kind        Kind
	Name        string
	Status      string
	Cause       string // their error, with # for whatever has a digit in it
	Count       int
	More        bool // their name has later items, which were not read
	OldestSince time.Time
}

// pileSource is the rows of a pile that have one kind and one status. Its columns are since, the error, the step and the attempt.
type pileSource struct {
	kind                     Kind
	status, columns, further string
}

const planState = `replace(state::text, E'\\u0000', E'\\u0020')::json`

// Source says which pile is wanted.
type Source []pileSource

// The piles.
var (
	Unknown = Source{
		{KindEffect, "unknown", `unknown_since, left(error::text, 400), 0, attempt`, `true`},
		{KindPlan, "unknown", `coalesce(unknown_at, created_at), left(` + planState + ` ->> 'error', 400), (` + planState + ` ->> 'done')::integer,
			coalesce((` + planState + ` ->> 'attempt')::integer, 0)`, `true`},
	}
	DeadLetters = Source{
		{KindEffect, "dead_letter", `coalesce(finished_at, created_at), left(error::text, 400), 0, attempt`, `NOT acknowledged AND ` + notACompensation},
		{KindEffect, "compensation_failed", `coalesce(finished_at, created_at),
			(SELECT left(u.error::text, 400) FROM towpath.effect u WHERE u.compensates = effect.pk), 0, attempt`, unacknowledged},
	}
	BlockedRuns = Source{{KindRun, "blocked", `created_at, left(error::text, 400), 0, 0`, `true`}}
)

// Each name gets its share of the limit, so that a great many of one hide no other.
func (s pileSource) sql() string {
	table, name := `towpath.`+string(s.kind), s.kind.nameColumn()
	where := ` WHERE status = '` + s.status + `'` + ofTenant
	return `
	WITH RECURSIVE names AS (
		SELECT '' AS one
		UNION ALL
		SELECT next.* FROM names, LATERAL (SELECT ` + name + ` FROM ` + table + where + ` AND ` + name + ` > one ORDER BY ` + name + ` LIMIT 1) next),
	share AS (SELECT greatest($2::integer / greatest(count(*) - 1, 1), 20) AS size FROM names)
	SELECT one, size, found.* FROM names, share, LATERAL (
		SELECT id, ` + s.columns + ` FROM ` + table + where + ` AND ` + name + ` = one AND ` + s.further + ` ORDER BY created_at, pk LIMIT size + 1) found`
}

// ReadPile reads about limit of the tenant's oldest rows of each kind and status.
func ReadPile(ctx context.Context, e *engine.Engine, source Source, limit int) (Pile, error) {
	tenant, err := store.Enter(ctx, e, nil)
	p := piler{groups: map[Group]*Group{}, causes: map[string]string{}}
	for _, s := range source {
		if err == nil {
			err = p.read(ctx, reader(e), s, tenant, limit)
		}
	}
	for _, g := range p.groups {
		p.Groups = append(p.Groups, *g)
	}
	slices.SortFunc(p.Groups, func(a, b Group) int {
		return cmp.Or(b.Count-a.Count, a.OldestSince.Compare(b.OldestSince), cmp.Compare(a.Key, b.Key))
	})
	slices.SortStableFunc(p.Items, func(a, b Item) int { return a.Since.Compare(b.Since) })
	return p.Pile, err
}

type piler struct {
	Pile

	groups map[Group]*Group
	causes map[string]string // by the start of a stored error
}

func (p *piler) read(ctx context.Context, q pg.Querier, s pileSource, tenant string, limit int) error {
	counts, cut := map[string]int{}, map[string]bool{}
	err := q.Query(ctx, s.sql(), []any{tenant, limit}, func(row pg.Row) error {
		item := Item{Ref: Ref{Kind: s.kind, Tenant: tenant, Status: s.status}}
		var share int
		var failure []byte
		if err := row.Scan(&item.Name, &share, &item.ID, pg.Time(&item.Since), &failure, &item.Step, &item.Attempt); err != nil {
			return err
		}
		if counts[item.Name]++; counts[item.Name] > share {
			cut[item.Name] = true
		} else {
			p.add(item, failure)
		}
		return nil
	})
	for _, g := range p.groups {
		g.More = g.More || (g.Kind == s.kind && g.Status == s.status && cut[g.Name])
	}
	return err
}

func (p *piler) add(item Item, failure []byte) {
	cause, known := p.causes[string(failure)]
	if !known {
		cause = causeOf(failure)
		p.causes[string(failure)] = cause
	}
	key := Group{Kind: item.Kind, Name: item.Name, Status: item.Status, Cause: cause}
	g := p.groups[key]
	if g == nil {
		g = new(key)
		g.Key, g.OldestSince, p.groups[key] = payload.Hash(string(g.Kind), g.Name, g.Status, cause)[:16], item.Since, g
	}
	if g.Count++; item.Since.Before(g.OldestSince) {
		g.OldestSince = item.Since
	}
	item.Group = g.Key
	p.Items = append(p.Items, item)
}

var (
	messageStart = regexp.MustCompile(`"message": ?"((?:[^"\\]|\\u[0-9a-fA-F]{4}|\\[^u])*)`)
	// An id, an address or a time. An HTTP status is none of those.
	particular = regexp.MustCompile(`[\w.:/@-]*\d(?:[\w.:/@-]*\w)?`)
	httpStatus = regexp.MustCompile(`^[45]\d\d$`)
)

// causeOf reads the start of a stored error.
func causeOf(failure []byte) string {
	var message string
	if found := messageStart.FindSubmatch(failure); found == nil || json.Unmarshal([]byte(`"`+string(found[1])+`"`), &message) != nil {
		return "no error is on record"
	}
	message, _, _ = strings.Cut(message, "\n")
	cause := []rune(particular.ReplaceAllStringFunc(message, func(word string) string {
		if httpStatus.MatchString(word) {
			return word
		}
		return "#"
	}))
	if len(cause) > 140 {
		return string(cause[:140]) + "…"
	}
	return string(cause)
}

// Flagged returns the tenant's first effects and plans that are flagged, and neither acknowledged nor unknown.
func Flagged(ctx context.Context, e *engine.Engine) ([]Item, error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err != nil {
		return nil, err
	}
	return collect(ctx, reader(e), `
		(SELECT 'effect', id, name, coalesce(status, 'succeeded'), created_at FROM `+flaggedEffects+` LIMIT $2)
		UNION ALL (SELECT 'plan', id, name, status, created_at FROM `+flaggedPlans+` LIMIT $2)`, []any{tenant, CountLimit}, func(item *Item) []any {
		item.Tenant, item.Flagged = tenant, true
		return []any{(*string)(&item.Kind), &item.ID, &item.Name, &item.Status, pg.Time(&item.Since)}
	})
}
