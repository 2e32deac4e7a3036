package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/replay"
)

// MapError is what [Map] returns when any item has no result.
type MapError struct {
	// Errors holds the error of each such item, by its index. An item that was
	// cancelled, or never started, has [ErrCancelled].
	Errors map[int]error

	mapFailure

	name  string
	total int
}

type mapFailure = replay.MapFailure

// Error says how many items failed, and why.
func (e *MapError) Error() string {
	var text strings.Builder
	causes := e.causes()
	fmt.Fprintf(&text, "map %q: %d of %d items failed", e.name, len(e.Errors), e.total)
	for _, i := range causes[:min(len(causes), 3)] {
		fmt.Fprintf(&text, "; item %d: %v", i, e.Errors[i])
	}
	if len(causes) > 3 {
		text.WriteString("; ...")
	}
	return text.String()
}

// Unwrap returns the items' errors in order, but for those that [FailFast] itself caused.
func (e *MapError) Unwrap() []error {
	var errs []error
	for _, i := range e.causes() {
		errs = append(errs, e.Errors[i])
	}
	return errs
}

func (e *MapError) causes() []int {
	all := slices.Sorted(maps.Keys(e.Errors))
	own := slices.DeleteFunc(slices.Clone(all), func(i int) bool { return errors.Is(e.Errors[i], replay.ErrFailFast) })
	if len(own) == 0 {
		return all
	}
	return own
}

// Map runs fn for every item, each as a branch, with at most limit in flight.
// An item does not count while a step of its own is in a retry backoff.
//
// The results line up with the items, and are not stored as one payload. If any
// item fails, the others still run, unless [FailFast] is given, and the error is a [*MapError].
func Map[In, Out any](w *Context, name string, items []In, limit int, fn func(*Context, In) (Out, error), opts ...MapOption) ([]Out, error) {
	results := make([]Out, len(items))
	switch {
	case limit < 1 && len(items) == 0:
		return results, nil
	case limit < 1:
		return nil, fault.New(fault.Invalid, "the limit of map %q is %d: use at least 1, or len(items) for no limit", name, limit)
	}
	ran, err := w.branch().Map(name, replay.Map{
		Items: len(items), Limit: limit, FailFast: gather(options{}, opts, MapOption.forMap).FailFast,
		Item: func(b *replay.Branch, i int) (err error) {
			results[i], err = fn(newContext(b), items[i])
			return err
		},
		Failed: func(f replay.MapFailure) error {
			return &MapError{Errors: replay.ItemErrors(f), mapFailure: f, name: name, total: len(items)}
		},
	})
	if !ran {
		return nil, err
	}
	return results, err
}
