package pg

import "time"

// Pluck returns one field of every item, as an array argument for unnest.
func Pluck[T, V any](items []T, field func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = field(item)
	}
	return values
}

// PluckUnless is Pluck for a field that mostly has one value. The array ends at the last item that
// has another. Unnest fills a short array up with NULLs, which the statement must read as that value.
func PluckUnless[T any, V comparable](items []T, usual V, field func(T) V) []V {
	return Pluck(trim(items, func(item T) bool { return field(item) == usual }), field)
}

// PluckText is PluckUnless for text that is held as bytes, and is often empty.
func PluckText[T any](items []T, field func(T) []byte) []string {
	return Pluck(trim(items, func(item T) bool { return len(field(item)) == 0 }), func(item T) string { return string(field(item)) })
}

// PluckBytes is PluckUnless for bytes that are often nil, which is NULL.
func PluckBytes[T any](items []T, field func(T) []byte) [][]byte {
	return Pluck(trim(items, func(item T) bool { return field(item) == nil }), field)
}

// PluckTimes is PluckUnless for a time that is often zero, which is NULL.
func PluckTimes[T any](items []T, field func(T) time.Time) []*time.Time {
	values := Pluck(trim(items, func(item T) bool { return field(item).IsZero() }), field)
	times := make([]*time.Time, len(values))
	for i := range values {
		if !values[i].IsZero() {
			times[i] = &values[i]
		}
	}
	return times
}

func trim[T any](items []T, usual func(T) bool) []T {
	for len(items) > 0 && usual(items[len(items)-1]) {
		items = items[:len(items)-1]
	}
	return items
}
