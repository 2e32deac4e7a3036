package effects

import "context"

// Filter selects effects of one tenant, newest first. Zero fields select all.
type Filter struct {
	Tenant, ID string
	Name       string
	Statuses   []string
	RunID      string
	Flagged    bool
	Doubted    bool  // unknown or flagged
	Before     int64 // a PK
	Limit      int
	Payloads   bool
}

var listSQL = `
	SELECT ` + columnsSQL("$9", "$9") + ` FROM towpath.effect e
	WHERE tenant = $1 AND ($2 = '' OR id = $2) AND ($3 = '' OR name = $3) AND ($4::text[] IS NULL OR status = ANY ($4))
	  AND ($5 = '' OR run_pk = (SELECT pk FROM towpath.run WHERE tenant = $1 AND id = $5)) AND (NOT $6 OR flagged)
	  AND ($7::bigint = 0 OR pk < $7) AND (NOT $10 OR status = 'unknown' OR flagged)
	ORDER BY pk DESC LIMIT $8`

// List returns the effects that a filter selects.
func (s *Store) List(ctx context.Context, f Filter) ([]Effect, error) {
	if len(f.Statuses) == 0 {
		f.Statuses = nil
	}
	return queryEffects(ctx, s.db.Reader(), listSQL,
		f.Tenant, f.ID, f.Name, f.Statuses, f.RunID, f.Flagged, f.Before, f.Limit, f.Payloads, f.Doubted)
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
