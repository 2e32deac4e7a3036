//go:build unix && long

package breaks

import "time"

// The long suite tries every combination, at full size, with no setting changed.
const (
	everything = true
	each       = 20 // of every kind of work
	patience   = 10 * time.Minute

	doomedLease time.Duration = 0
	callTimeout time.Duration = 0
	checkAfter  time.Duration = 0

	poolParameter = ""
)
