package enginetest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
)

type stubs struct {
	mu       sync.Mutex
	steps    map[string]runner.Call
	effects  map[string]func(input []byte) runner.Call
	unknown  map[string]int    // attempts whose answer is to be lost
	fallback map[string]func() // registers a stubbed effect that has no handler
	started  bool
}

func set[V any](m *map[string]V, name string, v V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[name] = v
}

// StubStep runs fn in place of every Step, TxStep, Do and TxDo of that name,
// with the step's own retries and timeout. For a Do, T is struct{}.
func StubStep[T any](env *Env, name string, fn func(context.Context) (T, error)) {
	env.stubs.mu.Lock()
	defer env.stubs.mu.Unlock()
	set(&env.stubs.steps, name, func(ctx context.Context) ([]byte, error) {
		v, err := fn(ctx)
		if err != nil {
			return nil, err
		}
		output, err := payload.Encode(fmt.Sprintf("the stubbed result of step %q", name), v, env.stores.MaxPayload)
		if err != nil {
			return nil, engine.Permanent(err)
		}
		return output, nil
	})
}

// StubEffect runs fn in place of the effect's handler, with the effect's own options.
//
// An effect that has no handler must be stubbed in the set-up function. Its compensation then does nothing.
func StubEffect[In, Out any](env *Env, effect *engine.Effect[In, Out], fn func(context.Context, In) (Out, error)) {
	env.t.Helper()
	s, name := &env.stubs, effect.Name()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.started && !runner.Of(env.Engine).HandlesEffect(name) {
		env.t.Fatalf("enginetest: effect %q has no handler, so stub it in the set-up function", name)
	}
	set(&s.fallback, name, func() {
		effect.Handle(env.Engine, fn).Compensate(func(context.Context, In, Out) error { return nil })
	})
	set(&s.effects, name, func(input []byte) runner.Call {
		return func(ctx context.Context) ([]byte, error) {
			in, err := payload.Decode[In](input)
			if err != nil {
				return nil, engine.Permanent(err)
			}
			out, err := fn(ctx, in)
			if err != nil {
				return nil, err
			}
			output, err := payload.Encode("the stubbed result", out, env.stores.MaxPayload)
			if err != nil {
				return nil, engine.Unknown(err)
			}
			return output, nil
		}
	})
}

// ForceUnknown loses the answer to the next attempt of the named effect. Its
// handler or stub is called as usual, and the effect is then quarantined.
func (env *Env) ForceUnknown(effect string) {
	env.stubs.mu.Lock()
	defer env.stubs.mu.Unlock()
	set(&env.stubs.unknown, effect, env.stubs.unknown[effect]+1)
}

func (env *Env) handleStubbed() {
	env.stubs.mu.Lock()
	defer env.stubs.mu.Unlock()
	env.stubs.started = true
	for name, handle := range env.stubs.fallback {
		if !runner.Of(env.Engine).HandlesEffect(name) {
			handle()
		}
	}
}

func (s *stubs) step(name string) runner.Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.steps[name]
}

func (s *stubs) effect(name string, input []byte, call runner.Call) runner.Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stub := s.effects[name]; stub != nil {
		call = stub(input)
	}
	if s.unknown[name] == 0 {
		return call
	}
	s.unknown[name]--
	return func(ctx context.Context) ([]byte, error) {
		_, _ = call(ctx) // this is the answer that is lost
		return nil, engine.Unknown(errors.New("the test forced an unknown outcome"))
	}
}

// stubbedHost is a run's host, with the test's stubs in the place of steps.
type stubbedHost struct {
	replay.Host

	stubs *stubs
	done  func() // called whenever a durable call has its outcome
}

func (h stubbedHost) RunStep(ctx context.Context, s replay.StepAttempt) (replay.StepResult, error) {
	if stub := h.stubs.step(s.Key.Name); stub != nil {
		s.Run, s.InTx = stub, false
	}
	return h.Host.RunStep(ctx, s)
}

func (h stubbedHost) Commit(ctx context.Context, w *replay.Write) error {
	err := h.Host.Commit(ctx, w)
	if err == nil && !w.Outdated && w.Row.Done() {
		h.done()
	}
	return err
}
