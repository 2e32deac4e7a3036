// Package streams owns the chunks that runs write for readers outside: see 77_streams.sql.
//
// An attempt writes through a [Writer], which stores its chunks in the background. Triggers in the
// database withdraw them if the attempt ends in any way but success: see 79_watched.sql.
package streams

import (
	"context"
	"strconv"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/queue/notify"
	"github.com/towpath-dev/towpath/internal/replay"
)

// The limits of a chunk, and of one stream of one run.
const (
	MaxChunkBytes = 256 << 10
	MaxChunks     = 1_000_000
	MaxBytes      = 256 << 20
)

// Store reads and writes streams.
type Store struct {
	db  *pg.DB
	bus *notify.Bus

	opens   *batch.Batcher[opening, struct{}]
	appends *batch.Batcher[appending, struct{}]
	pages   *batch.Batcher[pageRequest, page]
}

// NewStore returns a Store.
func NewStore(db *pg.DB, bus *notify.Bus) *Store {
	s := &Store{db: db, bus: bus}
	s.opens = batch.New(s.open, nil)
	s.appends = batch.New(s.append, func(a appending) int { return a.bytes })
	s.pages = batch.New(s.readPages, nil)
	return s
}

// hint is the bus topic for a run's new chunks. towpath.tell_readers spells it too.
func hint(run int64) string { return "s" + strconv.FormatInt(run, 10) }

func tooLong(name string) error {
	return fault.New(fault.TooLarge, "stream %q is at its limit of %d chunks or %d MiB: write to another stream, or start another run", name, MaxChunks, MaxBytes>>20)
}

// Add writes a chunk in the transaction that records it in its run's journal, and that holds the run's lock.
func Add(ctx context.Context, tx *pg.Tx, run int64, generation int, key replay.Key, value []byte) error {
	added, err := pg.One(ctx, tx, `
		SELECT towpath.add_chunk($1, $4, towpath.step_label($2, $3, $4, $5, '`+replay.KindWrite+`'), 0, $6) IS NULL
		WHERE NOT EXISTS (SELECT FROM towpath.stream WHERE run_pk = $1 AND name = $4 AND (length >= $7 OR bytes + octet_length($6) > $8))`,
		[]any{run, generation, key.Branch, key.Name, key.Occurrence, string(value), MaxChunks, MaxBytes}, nil)
	if err == nil && !added {
		return tooLong(key.Name)
	}
	return err
}
