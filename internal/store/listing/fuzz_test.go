package listing_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store/listing"
	"github.com/towpath-dev/towpath/internal/testutil/fuzztest"
)

// A cursor is refused as invalid, or names a row, and a page that ends at that row leads back to the same place.
func FuzzACursorNamesOnePlace(f *testing.F) {
	for _, cursor := range fuzztest.Corpus("42_20300131090000.123456", "9223372036854775807_99991231235959.999999", "7", "1_20280229000000.000000") {
		f.Add(cursor)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		p, err := listing.NewPager(1, cursor)
		if err != nil {
			require.ErrorIs(t, err, fault.Invalid)
			require.Less(t, len(err.Error()), 500)
			return
		}
		if cursor == "" {
			require.Equal(t, listing.Pager{Limit: 1}, p)
			return
		}
		require.Positive(t, p.Before, "it would start the list again")
		page, next := listing.Cut(p, []listing.Pager{p, {}}, func(row listing.Pager) (int64, time.Time) {
			return row.Before, row.BeforeAt.In(time.FixedZone("", 5*3600))
		})
		require.Len(t, page, 1)
		again, err := listing.NewPager(1, next)
		require.NoError(t, err)
		require.Equal(t, p, again)
	})
}
