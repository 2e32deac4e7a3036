package testenv

import (
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/runner"
)

// Draining reports whether an engine that was working has been told to stop.
func Draining(e *engine.Engine) bool { return runner.Of(e).Healthy() != nil }
