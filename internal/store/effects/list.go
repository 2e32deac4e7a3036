package effects

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/store/listing"
)

// Filter selects effects of one tenant, newest first. Zero fields select all.
type Filter struct {
	Tenant, ID    string
	Name          string
	Statuses      []string
	RunID         string
	Flagged       bool // and not acknowledged
	Doubted       bool // unknown or flagged; it takes the place of Statuses
	IDPrefix      string
	Labels        []byte
	CreatedAfter  time.Time
	CreatedBefore time.Time
	Before        int64 // a PK
	Limit         int
	Payloads      bool
}

func listSQL(keys string) string {
	return `SELECT ` + columnsSQL("$11", "$11") + ` FROM towpath.effect e WHERE pk = ANY (ARRAY(` + keys + `)) ORDER BY created_at DESC, pk DESC`
}

var (
	pageSQL = listSQL(listing.Effects.Page())
	fewSQL  = listSQL(listing.Effects.Among(`($12::text = '' OR tenant = $1 AND id = $12) AND (NOT $14 OR flagged AND NOT acknowledged)
		AND ($13::text = '' OR run_pk = (SELECT pk FROM towpath.run WHERE tenant = $1 AND id = $13))`))
	labelledSQL = listSQL(listing.Effects.Labelled(`$12`, `(NOT $14 OR flagged AND NOT acknowledged)
		AND ($13::text = '' OR run_pk = (SELECT pk FROM towpath.run WHERE tenant = $1 AND id = $13))`))
)

// List returns the effects that a filter selects.
func (s *Store) List(ctx context.Context, f Filter) ([]Effect, error) {
	if f.Doubted {
		return s.listDoubted(ctx, f)
	}
	statement, args := pageSQL, listing.Args(listing.Filter{
		Tenant: f.Tenant, Name: f.Name, Statuses: f.Statuses, IDPrefix: f.IDPrefix,
		CreatedAfter: f.CreatedAfter, CreatedBefore: f.CreatedBefore, Before: f.Before, Limit: f.Limit,
	}, Statuses, f.Payloads)
	if f.Labels != nil {
		statement, args = labelledSQL, append(args, string(f.Labels), f.RunID, f.Flagged)
	} else if f.ID != "" || f.RunID != "" || f.Flagged {
		statement, args = fewSQL, append(args, f.ID, f.RunID, f.Flagged)
	}
	return queryEffects(ctx, s.db.Reader(), statement, args...)
}

func (s *Store) listDoubted(ctx context.Context, f Filter) ([]Effect, error) {
	f.Doubted, f.Statuses = false, []string{string(Unknown)}
	unknown, err := s.List(ctx, f)
	if err != nil {
		return nil, err
	}
	f.Statuses, f.Flagged = nil, true
	flagged, err := s.List(ctx, f)
	all := slices.Concat(unknown, flagged)
	slices.SortFunc(all, func(a, b Effect) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(b.PK, a.PK)) })
	all = slices.CompactFunc(all, func(a, b Effect) bool { return a.PK == b.PK })
	return all[:min(len(all), f.Limit)], err
}

// Get returns one effect, with its payloads.
func (s *Store) Get(ctx context.Context, key Key) (Effect, error) {
	all, err := s.List(ctx, Filter{Tenant: key.Tenant, ID: key.ID, Limit: 1, Payloads: true})
	if err != nil {
		return Effect{}, err
	}
	if len(all) == 0 {
		return Effect{}, key.NotFound()
	}
	return all[0], nil
}
