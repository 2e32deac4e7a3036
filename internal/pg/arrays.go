package pg

import (
	"fmt"
	"strings"
	"time"
)

// Unnest returns a subquery whose rows come from a statement's arguments, which are one array for each "name type".
// It is for wide rows: in a FROM clause, unnest would first copy each array to a store of its own.
func Unnest(columns ...string) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		name, sqlType, _ := strings.Cut(column, " ")
		list[i] = fmt.Sprintf("unnest($%d::%s[]) AS %s", i+1, sqlType, name)
	}
	return "(SELECT " + strings.Join(list, ", ") + ")"
}

// Ordinals is the argument that numbers the rows of an [Unnest], from 1.
func Ordinals(rows int) []int32 {
	numbers := make([]int32, rows)
	for i := range numbers {
		numbers[i] = int32(i + 1)
	}
	return numbers
}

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

// ArrayText spells an array as Postgres does, and nil as nothing. It is for an argument that has one for each row, since an array of arrays would have to be square.
func ArrayText[T int32 | int64](values []T) string {
	if values == nil {
		return ""
	}
	return strings.NewReplacer("[", "{", "]", "}", " ", ",").Replace(fmt.Sprint(values))
}
