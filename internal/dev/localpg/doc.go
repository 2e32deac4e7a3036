// Package localpg runs a real, throwaway Postgres for the demo, the examples,
// the tests and a worker's --dev mode.
//
// [Start] takes the newest server binaries installed, or downloads some, makes a
// cluster in a temporary folder and serves it on a loopback port behind a random
// password. Commits are flushed to disk, as they are in production.
//
// For tests of failover and restore, [Server.Backup] copies a running server. The
// copy can start as it is, as a standby, or recovered to a point in time.
//
// The server lives exactly as long as its owner wants it to. It runs in a process
// group of its own, so a Ctrl-C reaches only the owner, which can drain first. A
// watchdog in that group stops the server and removes the folder as soon as the
// owner calls [Server.Stop] or dies, whatever it dies of.
package localpg
