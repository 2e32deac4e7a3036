// Package fuzztest gives a fuzz target a short run of its own in a plain "go test", the same each time.
package fuzztest

import (
	"math/rand/v2"
	"strings"
)

const mutants = 300

var awkward = []string{"0", "1", "9", "-", " ", ",", ".", `"`, `\`, "\x00", "\n", "é", "\xff", "99999999999999999999"}

// Corpus returns the seeds, and then a few hundred mutations of them.
func Corpus(seeds ...string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	corpus := append(make([]string, 0, len(seeds)+mutants), seeds...)
	for i := range mutants {
		text := seeds[i%len(seeds)]
		for range 1 + random.IntN(2) {
			text = mutate(random, text, seeds[random.IntN(len(seeds))])
		}
		corpus = append(corpus, text)
	}
	return corpus
}

func mutate(random *rand.Rand, text, other string) string {
	before, piece, after := cut(random, text)
	switch random.IntN(5) {
	case 0:
		piece = ""
	case 1:
		piece += piece
	case 2:
		_, piece, _ = cut(random, other)
	case 3:
		piece = awkward[random.IntN(len(awkward))]
	default: // most such mutants still parse, and so reach the property
		piece = strings.Map(func(r rune) rune {
			if r >= '0' && r <= '9' {
				return '0' + random.Int32N(10)
			}
			return r
		}, piece)
	}
	return before + piece + after
}

func cut(random *rand.Rand, text string) (before, piece, after string) {
	from := random.IntN(len(text) + 1)
	to := min(from+random.IntN(5), len(text))
	return text[:from], text[from:to], text[to:]
}
