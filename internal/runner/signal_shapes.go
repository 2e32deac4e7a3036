package runner

import (
	"context"
	"slices"
	"sync"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/definitions"
)

// A workflow does not list its signals, so each one's shape is published when a run first waits for it.

// A program that makes up signals' names as it goes must not fill memory, or the table of definitions.
const maxSignals = 1000

var declaredSignals struct {
	sync.Mutex

	all []definitions.Signal
}

// DeclareSignal notes a signal of this program. A worker that starts keeps only the published shapes that it finds here.
func DeclareSignal(name string, shape *payload.Shape) {
	declaredSignals.Lock()
	defer declaredSignals.Unlock()
	if s := (definitions.Signal{Name: name, Shape: shape}); len(declaredSignals.all) < maxSignals && !slices.Contains(declaredSignals.all, s) {
		declaredSignals.all = append(declaredSignals.all, s)
	}
}

func (r *Runner) forgetStaleSignals(ctx context.Context, tx *pg.Tx) error {
	declaredSignals.Lock()
	declared := slices.Clone(declaredSignals.all)
	declaredSignals.Unlock()
	return definitions.ForgetSignals(ctx, tx, r.registry.workflowNames(), declared)
}

// signalShapes are those that this worker has published for one workflow.
type signalShapes struct {
	mu     sync.Mutex
	byName map[string]*payload.Shape // nil once a name has been seen with two types
}

func (s *signalShapes) publish(ctx context.Context, db *pg.DB, workflow, signal string, shape *payload.Shape) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch was, seen := s.byName[signal]; {
	case seen && (was == shape || was == nil), !seen && len(s.byName) >= maxSignals:
		return nil
	case seen:
		shape = nil
	}
	if err := pg.Retry(ctx, func() error { return definitions.RecordSignal(ctx, db, workflow, signal, shape) }); err != nil {
		return err
	}
	if s.byName == nil {
		s.byName = map[string]*payload.Shape{}
	}
	s.byName[signal] = shape
	return nil
}
