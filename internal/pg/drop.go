package pg

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// DropSchema removes the schema of a test or an example, with all that is in it. It gives up after a minute.
//
// The server may still be running a statement that a stopped engine cancelled, or that a killed
// worker sent. A drop locks tables one by one, so it can deadlock with that, and then tries again.
func DropSchema(ctx context.Context, pool *pgxpool.Pool, name string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		if _, err := pool.Exec(ctx, "DROP SCHEMA IF EXISTS "+name+" CASCADE"); !Contended(err) {
			return err
		}
	}
}
