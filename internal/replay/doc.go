// Package replay runs a workflow function against its journal. It does no I/O and reads no
// clock: all that it knows of the world comes through a [Host].
//
// An [Activation] is one run of the function from the top. Each durable call finds its [Entry]
// in the journal. If the entry is done, the call returns what it holds. If not, the call does
// its work through the host, and commits a row.
//
// Every [Branch] has a goroutine. Users' code runs in parallel, but this package's does not: a
// durable call holds the activation's lock, and lets go of it only in [Branch.outside], around
// the host, users' code and waiting. So state can change under a call only at those places.
//
// Whoever begins an activation supervises it. It reads [Activation.State], brings news with
// [Activation.Deliver], and parks the run when every branch is blocked. In a worker that is
// package runner. In this package's tests it is a simulator.
package replay
