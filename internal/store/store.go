// Package store gathers the stores of one schema. Each package beneath it is the only writer of its tables.
package store

import (
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/queue/notify"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/store/schedules"
	"github.com/towpath-dev/towpath/internal/store/streams"
)

// Stores are the stores of one schema, and what they work through.
type Stores struct {
	DB   *pg.DB
	Bus  *notify.Bus
	Jobs *dispatch.Client
	Log  *zap.Logger

	// CheckOnly says that this process only checks the runs against its code, and so must change nothing.
	CheckOnly bool

	Runs      *runs.Store
	Effects   *effects.Store
	Plans     *plans.Store
	Limits    *limits.Store
	Streams   *streams.Store
	Schedules schedules.Store

	// MaxPayload is the most bytes of JSON in one value.
	MaxPayload int
	// Tables are those whose rows the reaper looks after.
	Tables []lease.Table

	migrated atomic.Bool
}

// New returns the stores, and registers the jobs that need none of users' code. It does not touch the database.
func New(db *pg.DB, bus *notify.Bus, jobs *dispatch.Client, log *zap.Logger, maxPayload int) *Stores {
	s := &Stores{
		DB: db, Bus: bus, Jobs: jobs, Log: log, MaxPayload: maxPayload,
		Runs: runs.NewStore(db, bus, jobs), Effects: effects.NewStore(db, bus, jobs), Plans: plans.NewStore(db, bus, jobs),
		Limits: limits.NewStore(db, jobs), Streams: streams.NewStore(db, bus),
	}
	s.Schedules = schedules.Store{DB: db, Jobs: jobs, Runs: s.Runs, Effects: s.Effects}
	s.Tables = append(s.Runs.Tables(), s.Effects.Table(), s.Effects.PassTable(), s.Plans.Table())
	s.Tables = append(s.Tables, s.Schedules.Register()...)
	return s
}
