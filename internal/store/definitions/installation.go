package definitions

import (
	"context"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// ConfigActor is who acts when a worker applies its own settings.
const ConfigActor = "worker config"

// KindInstallation is the kind of the definition that a worker has for each installation that its settings list.
const KindInstallation jobs.Kind = "installation"

// InstallationName is the name of that definition.
func InstallationName(tenant, id string) string { return payload.Hash(tenant, id) }

// Live reports whether a worker that is up has a definition.
func Live(ctx context.Context, q pg.Querier, kind jobs.Kind, name string) (bool, error) {
	return pg.One(ctx, q, `SELECT FROM towpath.worker_lease WHERE expires_at > clock_timestamp() AND $1::text = ANY (handles) LIMIT 1`,
		[]any{string(kind) + ":" + name})
}
