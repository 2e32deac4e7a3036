package worker

import "github.com/towpath-dev/towpath/engine"

// Option adjusts [Main] or [New]. It is an [EngineConfig].
type Option interface {
	apply(s *settings)
}

// EngineConfig is the configuration of the app's engine. Under [Main], flags and
// the environment beat it.
type EngineConfig engine.Config

func (c EngineConfig) apply(s *settings) { s.engine = engine.Config(c) }

type settings struct {
	engine engine.Config
}

func newSettings(opts []Option) settings {
	var s settings
	for _, opt := range opts {
		opt.apply(&s)
	}
	return s
}
