package pgtest

// LoseSyncStandby has commits wait for a synchronous standby that is away, until the returned function is called.
func (c *Cluster) LoseSyncStandby() (stopWaiting func()) {
	set := func(names string) {
		// Commits go by the setting once the checkpointer has read it.
		c.exec(c.primary, `ALTER SYSTEM SET synchronous_standby_names = '`+names+`'`, `SELECT pg_reload_conf()`)
		c.await(c.primary, `SELECT current_setting('synchronous_standby_names') = $1`, names)
		c.exec(c.primary, `CHECKPOINT`)
	}
	set("away")
	return func() { set("") }
}

// Demote makes a standby the primary. The old one keeps its connections, and refuses their writes.
func (c *Cluster) Demote() {
	standby, _ := c.addStandby()
	c.exec(c.primary, `ALTER SYSTEM SET default_transaction_read_only = on`, `SELECT pg_reload_conf()`)
	c.await(c.primary, `SELECT current_setting('default_transaction_read_only') = 'on'`)
	c.await(standby, `SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn`, primaryValue[string](c, `SELECT pg_current_wal_flush_lsn()::text`))
	c.primary = c.failoverTo(standby).recover()
	c.address.pointAt(c.parse(c.primary.URL()))
}
