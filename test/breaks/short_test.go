//go:build unix && !long

package breaks

import "time"

// The short suite tries each incident once. It shortens the waits that follow a worker's death.
const (
	everything = false
	each       = 1 // of every kind of work
	patience   = 90 * time.Second

	doomedLease = 5 * time.Second // of a worker that will be killed
	callTimeout = 10 * time.Second
	checkAfter  = time.Second
)
