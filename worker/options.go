package worker

import (
	"time"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/configfile"
	"github.com/towpath-dev/towpath/reconcile"
)

// Option adjusts [Main] or [New]. It is an [EngineConfig], [ReconcileEvery], [Adapter], [AdapterConfig] or [WebhookConfig],
// or the result of [AdapterSection]. Under Main, flags, the environment and the config file beat it.
type Option interface {
	apply(s *settings)
}

// EngineConfig is the configuration of the app's engine.
type EngineConfig engine.Config

func (c EngineConfig) apply(s *settings) { s.engine = engine.Config(c) }

// ReconcileEvery turns on the managed reconciliation schedule, or with 0 turns it off.
// An operator's choice stands. With no such setting a worker leaves the schedule as it is.
type ReconcileEvery time.Duration

func (d ReconcileEvery) apply(s *settings) { s.reconcileEvery = new(time.Duration(d)) }

// Adapter has the worker run an adapter, serve its webhook and look after its certificate.
type Adapter struct {
	adapters.Adapter

	// Installations, by tenant, are made at each start and turned on at the first.
	// Until an operator turns one on by hand, it is ready only while a running worker lists it here.
	// Make any others through [App].Adapters or the towpath command.
	Installations map[string]adapters.Installation
}

func (a Adapter) apply(s *settings) { s.adapters = append(s.adapters, a) }

// AdapterConfig holds the host's callbacks for adapters.
type AdapterConfig adapters.Config

func (c AdapterConfig) apply(s *settings) { s.host = adapters.Config(c) }

// WebhookConfig holds the host's callbacks for the evidence of webhooks. Without
// it, a delivery counts if its tenant signed it and it is about that tenant's effect.
type WebhookConfig reconcile.Config

func (c WebhookConfig) apply(s *settings) { s.webhooks = new(reconcile.Config(c)) }

// AdapterSection lets the config file name adapters. Each table [section.NAME] is
// decoded into an Entry, by its fields' toml tags, and given to build.
func AdapterSection[Entry any](name string, build func(name string, entry Entry) (Adapter, error)) Option {
	entries := map[string]Entry{}
	return section{configfile.Key{Name: name, Target: &entries}, func(s *settings) error {
		return eachEntry(name, entries, func(name string, entry Entry) error {
			adapter, err := build(name, entry)
			adapter.apply(s)
			return err
		})
	}}
}

type section struct {
	key configfile.Key
	add func(*settings) error
}

func (c section) apply(s *settings) { s.sections = append(s.sections, c) }

type settings struct {
	engine         engine.Config
	reconcileEvery *time.Duration
	schedules      []schedule

	adapters  []Adapter
	host      adapters.Config
	webhooks  *reconcile.Config
	noRenewal bool
	sections  []section
}

func newSettings(opts []Option) settings {
	var s settings
	for _, opt := range opts {
		opt.apply(&s)
	}
	return s
}
