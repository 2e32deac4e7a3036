package dispatch

import (
	"testing"
	"time"
)

// TickEvery shortens the period of the clients that a test, which must not be parallel, goes on to build.
func TickEvery(t *testing.T, d time.Duration) {
	was := periodicEvery
	periodicEvery = d
	t.Cleanup(func() { periodicEvery = was })
}
