package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/migrations"
)

const plainRole = "app"

var sharedTemplate = sync.OnceValues(func() (*localpg.Template, error) { return localpg.NewTemplate(context.Background()) })

// Cluster is a test's own Postgres, behind an address that stays the same through any [Incident].
// Clients connect as a role that is no superuser, and has no right but to own the schema "towpath".
//
// Use it from the test's own goroutine.
type Cluster struct {
	t        testing.TB
	address  *address
	primary  *localpg.Server
	password string
}

// NewCluster starts a cluster with Towpath's schema migrated. It lasts until the test ends.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	template, err := sharedTemplate()
	require.NoError(t, err)
	c := &Cluster{t: t, address: newAddress(t), password: rand.Text()}
	c.primary = c.emptyServer(template)
	c.exec(c.primary, "CREATE SCHEMA towpath AUTHORIZATION "+plainRole)
	c.address.pointAt(c.parse(c.primary.URL()))

	pool := PoolAt(t, c.URL())
	defer pool.Close()
	require.NoError(t, migrations.Apply(t.Context(), pool, migrations.Config{}))
	return c
}

// URL connects to whichever server is the primary.
func (c *Cluster) URL() string {
	u := c.parse(c.directURL())
	u.Host = c.address.host
	return u.String()
}

// directURL connects the plain role to today's primary, also while the address leads nowhere.
func (c *Cluster) directURL() string {
	u := c.parse(c.primary.URL())
	u.User = url.UserPassword(plainRole, c.password)
	return u.String()
}

func (c *Cluster) parse(serverURL string) *url.URL {
	u, err := url.Parse(serverURL)
	require.NoError(c.t, err)
	return u
}

// emptyServer starts a server that has the plain role and nothing else.
func (c *Cluster) emptyServer(template *localpg.Template) *localpg.Server {
	server, err := template.Start(c.t.Context())
	require.NoError(c.t, err)
	c.t.Cleanup(func() { require.NoError(c.t, server.Stop()) })
	superuserPassword, _ := c.parse(server.URL()).User.Password()
	c.exec(server, "CREATE ROLE "+plainRole+" LOGIN "+c.quickPassword(c.password), "ALTER ROLE CURRENT_USER "+c.quickPassword(superuserPassword),
		// The log that is kept stands in for an archive. With segments this small, the default size would mean constant checkpoints.
		"ALTER SYSTEM SET wal_keep_size = '1GB'", "ALTER SYSTEM SET max_wal_size = '1GB'", "SELECT pg_reload_conf()")
	return server
}

// quickPassword is a clause that sets a password which is cheap to check, as in [quickRole].
func (c *Cluster) quickPassword(password string) string {
	verifier, err := scramVerifier(password)
	require.NoError(c.t, err)
	return "PASSWORD '" + verifier + "'"
}

func (c *Cluster) backup() *localpg.Backup {
	Program(c.t, c.primary.Program("pg_basebackup"))
	backup, err := c.primary.Backup(c.t.Context())
	require.NoError(c.t, err)
	c.t.Cleanup(func() { require.NoError(c.t, backup.Remove()) })
	return backup
}

// run runs a client program of the server's own version.
func (c *Cluster) run(program string, args ...string) {
	output, err := exec.CommandContext(c.t.Context(), Program(c.t, c.primary.Program(program)), args...).CombinedOutput()
	require.NoError(c.t, err, "%s: %s", program, output)
}

// asSuperuser lends a connection to a server.
func (c *Cluster) asSuperuser(server *localpg.Server, use func(context.Context, *pgx.Conn)) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, server.URL())
	require.NoError(c.t, err)
	defer conn.Close(ctx)
	use(ctx, conn)
}

func (c *Cluster) exec(server *localpg.Server, statements ...string) {
	c.asSuperuser(server, func(ctx context.Context, conn *pgx.Conn) {
		for _, statement := range statements {
			_, err := conn.Exec(ctx, statement)
			require.NoError(c.t, err, statement)
		}
	})
}

// await repeats a query until it gives true.
func (c *Cluster) await(server *localpg.Server, query string, args ...any) {
	c.asSuperuser(server, func(ctx context.Context, conn *pgx.Conn) {
		for holds := false; !holds; time.Sleep(10 * time.Millisecond) {
			require.NoError(c.t, conn.QueryRow(ctx, query, args...).Scan(&holds), query)
		}
	})
}

func primaryValue[T any](c *Cluster, query string) (v T) {
	c.asSuperuser(c.primary, func(ctx context.Context, conn *pgx.Conn) {
		require.NoError(c.t, conn.QueryRow(ctx, query).Scan(&v), query)
	})
	return v
}
