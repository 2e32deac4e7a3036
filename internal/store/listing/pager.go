package listing

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

const (
	defaultPage = 100
	maxPage     = 1000
	cursorTime  = "20060102150405.000000"
)

// Pager cuts a list by key, so a page costs the same however far in it is.
type Pager struct {
	Limit    int
	Before   int64
	BeforeAt time.Time
}

// NewPager checks a filter's limit, its cursor and the names in it.
func NewPager(limit int, cursor string, names ...string) (p Pager, err error) {
	p.Limit = cmp.Or(limit, defaultPage)
	if p.Limit < 0 || p.Limit > maxPage {
		return p, fault.New(fault.Invalid, "the limit is %d: use 1 to %d, and the cursor for more", limit, maxPage)
	}
	if cursor != "" {
		// It holds the row's time as well as its key, since retention may delete the row.
		key, at, timed := strings.Cut(cursor, "_")
		if p.Before, err = strconv.ParseInt(key, 10, 64); err == nil && timed {
			p.BeforeAt, err = time.Parse(cursorTime, at)
		}
		if err != nil || p.Before < 1 {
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
func Cut[T any](p Pager, rows []T, place func(T) (pk int64, created time.Time)) (page []T, next string) {
	if len(rows) <= p.Limit {
		return rows, ""
	}
	pk, created := place(rows[p.Limit-1])
	return rows[:p.Limit], strconv.FormatInt(pk, 10) + "_" + created.UTC().Format(cursorTime)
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
