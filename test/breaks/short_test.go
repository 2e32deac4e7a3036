//go:build unix && !long

package breaks

import "time"

// The short suite tries each incident once. It shortens the waits that follow a worker's death, and has small pools.
const (
	everything = false
	each       = 1 // of every kind of work
	patience   = 90 * time.Second

	doomedLease = 5 * time.Second // of a worker that will be killed
	callTimeout = 10 * time.Second
	checkAfter  = time.Second

	// Most of these tests' CPU goes into new sessions, each of which plans every statement afresh.
	poolParameter = "&pool_max_conns=3"
)
