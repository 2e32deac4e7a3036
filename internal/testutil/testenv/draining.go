package testenv

import (
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/wiring"
)

// Draining reports whether an engine that was working has been told to stop.
func Draining(e *engine.Engine) bool { return wiring.Of(e).Healthy() != nil }
