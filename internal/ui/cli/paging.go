package cli

import (
	"cmp"
	"iter"
	"math"
)

const pageSize = 1000

// paged yields up to limit rows of a list, or all of them if limit is 0. An error ends it.
func paged[T any](limit int, fetch func(size int, cursor string) (page []T, next string, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for left, cursor := cmp.Or(limit, math.MaxInt), ""; left > 0; {
			page, next, err := fetch(min(left, pageSize), cursor)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, row := range page {
				if !yield(row, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			left, cursor = left-len(page), next
		}
	}
}
