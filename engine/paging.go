package engine

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

const (
	defaultPage = 100
	maxPage     = 1000
)

// pager cuts a list by key, so a page costs the same however far in it is.
type pager struct {
	limit  int
	before int64
}

// newPager checks a filter's limit, its cursor and the names in it.
func newPager(limit int, cursor string, names ...string) (p pager, err error) {
	if p.limit = cmp.Or(limit, defaultPage); p.limit < 0 || p.limit > maxPage {
		return p, fault.New(fault.Invalid, "the limit is %d: use 1 to %d, and the cursor for more", limit, maxPage)
	}
	if cursor != "" {
		if p.before, err = strconv.ParseInt(cursor, 10, 64); err != nil || p.before < 1 {
			return p, fault.New(fault.Invalid, "%.40q is not a cursor: pass the one that the page before gave", cursor)
		}
	}
	for _, name := range names {
		if name == "" {
			continue
		}
		if err := payload.CheckName("the filter", name); err != nil {
			return p, err
		}
	}
	return p, nil
}

// cutPage takes up to one row more than the limit, which shows whether there is a next page.
func cutPage[T any](p pager, rows []T, pk func(T) int64) (page []T, next string) {
	if len(rows) <= p.limit {
		return rows, ""
	}
	return rows[:p.limit], strconv.FormatInt(pk(rows[p.limit-1]), 10)
}

func checkStatuses[Given, Known ~string](given []Given, known []Known) (statuses []string, err error) {
	for _, status := range given {
		if !slices.Contains(known, Known(status)) {
			return nil, fault.New(fault.Invalid, "%.40q is not a status: use one of %v", status, known)
		}
		statuses = append(statuses, string(status))
	}
	return statuses, nil
}
