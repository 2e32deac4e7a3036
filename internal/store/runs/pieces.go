package runs

import (
	"context"
	"crypto/sha256"
	"maps"
	"sync"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
)

// EffectInputSQL reads the input of the effect e, which may be stored in pieces: see 77_pieces.sql.
const EffectInputSQL = `CASE WHEN e.pieces IS NULL THEN e.input::text ELSE towpath.join_pieces(e.run_pk, e.pieces) END`

// A generation that has this many pieces, some 64 MiB, repeats too little for more to be worth it.
const maxPieces = 1 << 16

type pieceHash [16]byte

// Pieces is what a run's owner knows of the pieces that its present generation has stored. The zero value knows nothing yet.
type Pieces struct {
	mu      sync.Mutex
	numbers map[pieceHash]int32 // nil until they are read
	last    int32
}

// Forget has them read again, since another worker may have added some.
func (p *Pieces) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.numbers = nil
}

// Store stores the pieces of an input that the run lacks, and returns the input's pairs of a first and a last number.
// With nil, the input is to be stored whole. The transaction holds the run's lock.
func (p *Pieces) Store(ctx context.Context, tx *pg.Tx, run int64, generation int, input []byte) (ranges []int32, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.read(ctx, tx, run, generation); err != nil || len(p.numbers) >= maxPieces {
		return nil, err
	}
	added := map[pieceHash]int32{}
	var numbers []int32
	var hashes [][]byte
	var texts []string
	for piece := range payload.Pieces(input) {
		sum := sha256.Sum256(piece)
		hash := pieceHash(sum[:])
		number := max(p.numbers[hash], added[hash])
		if number == 0 {
			p.last++
			number, added[hash] = p.last, p.last
			numbers, hashes, texts = append(numbers, number), append(hashes, hash[:]), append(texts, string(piece))
		}
		if n := len(ranges); n > 0 && ranges[n-1] == number-1 {
			ranges[n-1] = number
		} else {
			ranges = append(ranges, number, number)
		}
	}
	tx.After(ctx, func() { p.learn(added) })
	return ranges, pg.Exec(ctx, tx, `
		INSERT INTO towpath.piece (run_pk, generation, number, hash, text)
		SELECT $1::bigint, $2::integer, * FROM unnest($3::integer[], $4::bytea[], $5::text[])`, run, generation, numbers, hashes, texts)
}

func (p *Pieces) learn(added map[pieceHash]int32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.numbers != nil {
		maps.Copy(p.numbers, added)
	}
}

// Retention may delete an earlier generation's pieces at any time, so those are never used again.
func (p *Pieces) read(ctx context.Context, tx *pg.Tx, run int64, generation int) error {
	if p.numbers != nil {
		return nil
	}
	numbers := map[pieceHash]int32{}
	err := tx.Query(ctx, `
		SELECT number, hash, generation = $2 FROM towpath.piece WHERE run_pk = $1 AND number >= coalesce((
			SELECT number FROM towpath.piece WHERE run_pk = $1 AND generation < $2 ORDER BY number DESC LIMIT 1), 0)`,
		[]any{run, generation}, func(row pg.Row) error {
			var number int32
			var hash []byte
			var current bool
			err := row.Scan(&number, &hash, &current)
			if p.last = max(p.last, number); current {
				numbers[pieceHash(hash)] = number
			}
			return err
		})
	if err == nil {
		p.numbers = numbers
	}
	return err
}
