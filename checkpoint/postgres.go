package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
)

// PostgresConfig adjusts the Postgres store. The zero value works.
type PostgresConfig struct {
	Schema string // migrated as for the engine; "towpath" by default
	Tenant string // "default" by default
}

type postgres struct {
	db     *pg.DB
	tenant string
}

// NewPostgres returns a Store in Towpath's schema. Its plans are apart from the engine's, and no worker touches them.
func NewPostgres(pool *pgxpool.Pool, cfg PostgresConfig) (Store, error) {
	schema, err := pg.ParseSchema(cfg.Schema)
	if err != nil {
		return nil, err
	}
	tenant := cmp.Or(cfg.Tenant, "default")
	if err := payload.CheckName("the tenant", tenant); err != nil {
		return nil, err
	}
	return &postgres{pg.New(pool, schema, time.Minute), tenant}, nil
}

func (p *postgres) Load(ctx context.Context, key string) (saved Saved, err error) {
	_, err = pg.One(ctx, p.db, `
		SELECT now, coalesce(revision, 0), state::text FROM towpath.clock() AS now
		LEFT JOIN towpath.checkpoint ON tenant = $1 AND key = $2`, []any{p.tenant, key}, &saved.Now, &saved.Revision, (*[]byte)(&saved.State))
	if pg.Permanent(err) {
		err = p.db.Schema.NeedsMigrating("cannot be read (" + err.Error() + ")")
	}
	return saved, err
}

func (p *postgres) Results(ctx context.Context, key string) ([]json.RawMessage, error) {
	results, err := pg.Column[[]byte](ctx, p.db, `
		SELECT result::text FROM towpath.checkpoint_result WHERE tenant = $1 AND key = $2 ORDER BY number`, p.tenant, key)
	return pg.Pluck(results, func(r []byte) json.RawMessage { return r }), err
}

const saveSQL = `
	WITH created AS (
		INSERT INTO towpath.checkpoint (tenant, key, revision, state) SELECT $1, $2, 1, $4::text::json WHERE $3::bigint = 0
		ON CONFLICT DO NOTHING RETURNING true),
	changed AS (
		UPDATE towpath.checkpoint SET revision = revision + 1, state = $4::text::json
		WHERE tenant = $1 AND key = $2 AND revision = $3 RETURNING true),
	added AS (
		INSERT INTO towpath.checkpoint_result (tenant, key, number, result)
		SELECT $1, $2, $5::integer, nullif($6, '')::json FROM changed WHERE $6 <> '')
	TABLE created UNION ALL TABLE changed`

func (p *postgres) Save(ctx context.Context, key string, expected int64, c Checkpoint) (saved bool, err error) {
	err = pg.Retry(ctx, func() (err error) {
		saved, err = pg.One(ctx, p.db, saveSQL, []any{p.tenant, key, expected, string(c.State), c.Info.Done, string(c.Result)}, nil)
		return err
	})
	return saved, err
}
