package listing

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

// Pager cuts a list by key, so a page costs the same however far in it is.
type Pager struct {
	Limit  int
	Before int64
}

// NewPager checks a filter's limit, its cursor and the names in it.
func NewPager(limit int, cursor string, names ...string) (p Pager, err error) {
	if p.Limit = cmp.Or(limit, defaultPage); p.Limit < 0 || p.Limit > maxPage {
		return p, fault.New(fault.Invalid, "the limit is %d: use 1 to %d, and the cursor for more", limit, maxPage)
	}
	if cursor != "" {
		if p.Before, err = strconv.ParseInt(cursor, 10, 64); err != nil || p.Before < 1 {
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

// Cut takes up to one row more than the limit, which shows whether there is a next page.
func Cut[T any](p Pager, rows []T, pk func(T) int64) (page []T, next string) {
	if len(rows) <= p.Limit {
		return rows, ""
	}
	return rows[:p.Limit], strconv.FormatInt(pk(rows[p.Limit-1]), 10)
}

// CheckStatuses refuses a status that is not known.
func CheckStatuses[Given, Known ~string](given []Given, known []Known) (statuses []string, err error) {
	for _, status := range given {
		if !slices.Contains(known, Known(status)) {
			return nil, fault.New(fault.Invalid, "%.40q is not a status: use one of %v", status, known)
		}
		statuses = append(statuses, string(status))
	}
	return statuses, nil
}
