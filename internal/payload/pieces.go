package payload

import (
	"iter"
	"math/rand/v2"
	"unicode/utf8"
)

// A piece is about 1 KiB.
const (
	leastPiece = 512
	mostPiece  = 8 << 10
	cutBits    = 9
)

// Stored pieces are found again only while these stay the same, but no value depends on them.
var gears = func() (table [256]uint64) {
	random := rand.NewPCG(1, 1)
	for i := range table {
		table[i] = random.Uint64()
	}
	return table
}()

// Pieces cuts text where a hash of its last few bytes says so. A passage that two texts have in common
// is therefore mostly cut in the same places, wherever it stands in each. No character is cut in two.
func Pieces(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; len(rest) > 0; {
			end := min(leastPiece, len(rest))
			for hash := ^uint64(0); end < min(mostPiece, len(rest)) && hash>>(64-cutBits) != 0; end++ {
				hash = hash<<1 + gears[rest[end]]
			}
			for end < len(rest) && !utf8.RuneStart(rest[end]) {
				end++
			}
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}
