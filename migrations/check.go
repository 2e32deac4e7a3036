package migrations

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Versions says how far a schema is migrated. Zero means not at all.
type Versions struct {
	Towpath int
	River   int
}

// Status reports the versions that the schema is at, and the ones that [Apply]
// would take it to. It changes nothing.
func Status(ctx context.Context, pool *pgxpool.Pool, cfg Config) (applied, latest Versions, err error) {
	c, s, err := inspect(ctx, pool, cfg)
	if err != nil {
		return Versions{}, Versions{}, err
	}
	return s.versions(), c.latest, nil
}

// Check returns nil if this build can work on the schema, and otherwise an error
// that says what to do. It changes nothing.
//
// A schema newer than the build passes if every migration that the build does not
// know is marked compatible, so old workers can restart during a rolling deploy.
func Check(ctx context.Context, pool *pgxpool.Pool, cfg Config) error {
	c, s, err := inspect(ctx, pool, cfg)
	if err != nil {
		return err
	}
	if err := c.refuseNewer(s); err != nil {
		return err
	}

	var problem string
	switch at := s.versions(); {
	case at.Towpath == 0:
		problem = "is not migrated"
	case at.Towpath < c.latest.Towpath:
		problem = fmt.Sprintf("is at version %d, and this build needs %d", at.Towpath, c.latest.Towpath)
	case at.River < c.latest.River:
		problem = fmt.Sprintf("has River's tables at version %d, and this build needs %d", at.River, c.latest.River)
	default:
		return nil
	}
	return c.schema.NeedsMigrating(problem)
}

func inspect(ctx context.Context, pool *pgxpool.Pool, cfg Config) (*catalog, state, error) {
	c, err := newCatalog(cfg)
	if err != nil {
		return nil, state{}, err
	}
	s, err := readState(ctx, pool, c.schema)
	return c, s, err
}

func (c *catalog) refuseNewer(s state) error {
	if s.breaking <= c.latest.Towpath {
		return nil
	}
	return fmt.Errorf("schema %q has version %d, which is not compatible with this build (version %d): upgrade Towpath",
		c.schema, s.breaking, c.latest.Towpath)
}
