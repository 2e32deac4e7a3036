// Package helpers is another package of the application.
package helpers

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/engine"
)

func Stamp() string { return now().String() }

func now() time.Time { return time.Now() }

type Pool struct{}

func (*Pool) Spawn() { go func() {}() }

func Keys[M ~map[K]V, K comparable, V any](m M) (keys []K) {
	for k := range m {
		keys = append(keys, k)
	}
	return keys
}

func Excused() time.Time {
	return time.Now() //towpathvet:ignore only ever logged
}

// Once runs fn as a step.
func Once[T any](w *engine.Context, fn func() T) (T, error) {
	return engine.Step(w, "once", func(context.Context) (T, error) { return fn(), nil })
}

type envelope[T any] struct{ Body T }

func Effect[T any](name string) { engine.NewEffect[envelope[T], string](name) }
