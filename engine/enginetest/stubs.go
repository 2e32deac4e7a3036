package enginetest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/wiring"
)

type stubs struct {
	mu       sync.Mutex
	steps    map[string]wiring.Call
	effects  map[string]func(input []byte) wiring.Call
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
		output, err := payload.Encode(fmt.Sprintf("the stubbed result of step %q", name), v, env.parts.MaxPayload)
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
	if s.started && !env.parts.Handles(name) {
		env.t.Fatalf("enginetest: effect %q has no handler, so stub it in the set-up function", name)
	}
	set(&s.fallback, name, func() {
		effect.Handle(env.Engine, fn).Compensate(func(context.Context, In, Out) error { return nil })
	})
	set(&s.effects, name, func(input []byte) wiring.Call {
		return func(ctx context.Context) ([]byte, error) {
			in, err := payload.Decode[In](input)
			if err != nil {
				return nil, engine.Permanent(err)
			}
			out, err := fn(ctx, in)
			if err != nil {
				return nil, err
			}
			output, err := payload.Encode("the stubbed result", out, env.parts.MaxPayload)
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
		if !env.parts.Handles(name) {
			handle()
		}
	}
}

func (s *stubs) step(name string) wiring.Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.steps[name]
}

func (s *stubs) effect(name string, input []byte, call wiring.Call) wiring.Call {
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
