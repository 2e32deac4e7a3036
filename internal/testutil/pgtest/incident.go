package pgtest

import (
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/dev/localpg"
)

// Incident is a way in which a [Cluster] goes down and comes back.
type Incident struct {
	Name string
	// Forgets says that the commits made after [Cluster.Prepare] are lost.
	Forgets bool

	prepare func(*Cluster) *Outage
}

// The incidents. A machine's reboot is a Restart or a Crash during which the test also ends its workers.
var (
	Restart      = Incident{"a clean restart", false, (*Cluster).prepareRestart}
	Crash        = Incident{"a crash", false, (*Cluster).prepareCrash}
	SyncFailover = Incident{"a failover to a synchronous standby", false, (*Cluster).prepareSyncFailover}

	LaggingFailover    = Incident{"a failover to a standby that is behind", true, (*Cluster).prepareLaggingFailover}
	BaseBackup         = Incident{"a base backup simply started", true, (*Cluster).prepareBaseBackup}
	PointInTime        = Incident{"a recovery to a point in time", true, (*Cluster).preparePointInTime}
	DumpIntoNewCluster = Incident{"a dump into a new cluster", true, (*Cluster).prepareDumpIntoNewCluster}
	DumpInPlace        = Incident{"a dump in place", true, (*Cluster).prepareDumpInPlace}
	// DumpUnderClients is DumpInPlace with nobody disconnected, so sessions and their locks live through it.
	DumpUnderClients = Incident{"a dump in place under open connections", true, (*Cluster).prepareDumpUnderClients}
)

// Outage is an incident that is ready to happen.
type Outage struct {
	cluster *Cluster
	fail    func()
	recover func() *localpg.Server // returns the next primary
}

// Prepare does what must come before an incident: it takes the backup, or sets up the standby.
// No incident forgets a commit that was made before this call.
func (c *Cluster) Prepare(i Incident) *Outage { return i.prepare(c) }

// Begin takes the database away from its clients.
func (o *Outage) Begin() { o.fail() }

// End brings the database back. Each of first gets a URL of its own to it, before the clients are let in.
func (o *Outage) End(first ...func(url string)) {
	c := o.cluster
	if next := o.recover(); next != c.primary {
		require.NoError(c.t, c.primary.Stop())
		c.primary = next
	}
	for _, do := range first {
		do(c.directURL())
	}
	c.address.pointAt(c.parse(c.primary.URL()))
}

func (c *Cluster) halt() {
	c.address.disconnect()
	require.NoError(c.t, c.primary.Halt(c.t.Context()))
}

func (c *Cluster) startAgain() *localpg.Server {
	require.NoError(c.t, c.primary.Restart(c.t.Context()))
	return c.primary
}

func (c *Cluster) prepareRestart() *Outage { return &Outage{c, c.address.disconnect, c.startAgain} }

func (c *Cluster) prepareCrash() *Outage { return &Outage{c, c.halt, c.startAgain} }

// addStandby returns a standby that has caught up, and the address through which it streams.
func (c *Cluster) addStandby() (*localpg.Server, *address) {
	stream, from := newAddress(c.t), c.parse(c.primary.URL())
	stream.pointAt(from)
	from.Host, from.RawQuery = stream.host, from.RawQuery+"&application_name=standby"
	standby, err := c.backup().StartStandby(c.t.Context(), from.String())
	require.NoError(c.t, err)
	c.await(standby, `SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn`, primaryValue[string](c, `SELECT pg_current_wal_flush_lsn()::text`))
	return standby, stream
}

func (c *Cluster) failoverTo(standby *localpg.Server) *Outage {
	return &Outage{c, c.halt, func() *localpg.Server {
		c.exec(standby, `SELECT pg_promote(wait => false)`)
		c.await(standby, `SELECT NOT pg_is_in_recovery()`)
		return standby
	}}
}

func (c *Cluster) prepareSyncFailover() *Outage {
	standby, _ := c.addStandby()
	c.exec(c.primary, `ALTER SYSTEM SET synchronous_standby_names = 'standby'`, `SELECT pg_reload_conf()`)
	c.await(c.primary, `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')`)
	// Commits wait only once the checkpointer has read the setting. The first that waits brings all earlier ones along.
	c.exec(c.primary, `CHECKPOINT`, `SELECT pg_logical_emit_message(true, 'pgtest', '')`)
	return c.failoverTo(standby)
}

func (c *Cluster) prepareLaggingFailover() *Outage {
	standby, stream := c.addStandby()
	stream.disconnect()
	return c.failoverTo(standby)
}

func (c *Cluster) prepareBaseBackup() *Outage {
	backup := c.backup()
	return &Outage{c, c.halt, func() *localpg.Server {
		server, err := backup.Start(c.t.Context())
		require.NoError(c.t, err)
		return server
	}}
}

func (c *Cluster) preparePointInTime() *Outage {
	backup := c.backup()
	point := primaryValue[time.Time](c, `SELECT clock_timestamp()`)
	// Recovery knows that it has reached the point when it meets a later commit.
	c.exec(c.primary, `SELECT pg_logical_emit_message(true, 'pgtest', '')`)
	return &Outage{c, c.halt, func() *localpg.Server {
		server, err := backup.StartAt(c.t.Context(), c.primary, point)
		require.NoError(c.t, err)
		c.await(server, `SELECT NOT pg_is_in_recovery()`)
		return server
	}}
}

// dump returns how to load the database, as it is now, into a server that lacks Towpath's schema.
func (c *Cluster) dump() (restore func(*localpg.Server) *localpg.Server) {
	file := filepath.Join(c.t.TempDir(), "dump")
	c.run("pg_dump", "--dbname", c.primary.URL(), "--format", "custom", "--compress", "0", "--no-sync", "--file", file)
	return func(into *localpg.Server) *localpg.Server {
		c.run("pg_restore", "--dbname", into.URL(), "--single-transaction", file)
		return into
	}
}

func (c *Cluster) prepareDumpIntoNewCluster() *Outage {
	restore := c.dump()
	return &Outage{c, c.halt, func() *localpg.Server {
		template, err := localpg.NewTemplate(c.t.Context()) // for a system identifier of its own
		require.NoError(c.t, err)
		c.t.Cleanup(func() { require.NoError(c.t, template.Remove()) })
		return restore(c.emptyServer(template))
	}}
}

func (c *Cluster) prepareDumpInPlace() *Outage {
	outage := c.prepareDumpUnderClients()
	outage.fail = func() {
		c.address.disconnect()
		c.await(c.primary, `SELECT count(pg_terminate_backend(pid)) = 0 FROM pg_stat_activity WHERE usename = $1`, plainRole)
		c.dropSchema()
	}
	return outage
}

func (c *Cluster) prepareDumpUnderClients() *Outage {
	restore := c.dump()
	return &Outage{c, c.dropSchema, func() *localpg.Server { return restore(c.primary) }}
}

func (c *Cluster) dropSchema() {
	config, err := pgx.ParseConfig(c.primary.URL())
	require.NoError(c.t, err)
	require.NoError(c.t, execute(config, `DROP SCHEMA towpath CASCADE`))
}
