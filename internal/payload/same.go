package payload

import (
	"bytes"
	"maps"
	"math"
	"slices"
)

// Meaning returns stored JSON as today's type would write it, or nil if that type cannot read it.
type Meaning func(stored []byte) []byte

// MeaningTo is the Meaning for a T.
func MeaningTo[T any](stored []byte) []byte {
	v, err := Decode[T](stored)
	if err != nil {
		return nil
	}
	data, _ := Encode("", v, math.MaxInt)
	return data
}

// Same reports whether a stored input means what today's does. With a nil Meaning, nothing does.
func (m Meaning) Same(today, stored []byte) bool {
	if m == nil || stored == nil {
		return false
	}
	then, now := m(stored), m(today)
	return then != nil && now != nil && bytes.Equal(Canonical(then), Canonical(now))
}

// Finding an earlier form takes a digest for each guess, so there is a limit on those and on their bytes.
const (
	maxGuesses    = 1024
	maxGuessBytes = 32 << 20
)

// HadForm is Same for an input of which only a digest is left. It tries today's without some of
// its zero fields, fewest first, and so finds the input of a type that has since gained fields.
func (m Meaning) HadForm(today []byte, isDigest func([]byte) bool) bool {
	if m == nil {
		return false
	}
	value, zero := parse(today), map[string]bool{}
	noteZeros(value, "", zero)
	maps.DeleteFunc(zero, func(_ string, isZero bool) bool { return !isZero })
	places := slices.Sorted(maps.Keys(zero))

	guesses := min(maxGuesses, max(maxGuessBytes/len(today), 8))
	for queue := [][]int{nil}; len(queue) > 0; queue = queue[1:] {
		from, dropped := 0, make([]string, 0, len(queue[0])+1)
		for _, i := range queue[0] {
			from, dropped = i+1, append(dropped, places[i])
		}
		for i := from; i < len(places); i++ {
			if guesses--; guesses < 0 {
				return false
			}
			if form := appendValue(nil, without(value, "", append(dropped, places[i]))); isDigest(digestOfCanonical(form)) {
				return m.Same(today, form)
			}
			queue = append(queue, append(slices.Clip(queue[0]), i))
		}
	}
	return false
}

// noteZeros notes for each field whether it is zero wherever it occurs. The items of an array share their places.
func noteZeros(v any, place string, zero map[string]bool) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			noteZeros(item, place, zero)
		}
	case map[string]any:
		for key, part := range v {
			at := place + "\x00" + key
			was, seen := zero[at]
			zero[at] = (was || !seen) && looksZero(part)
			noteZeros(part, at, zero)
		}
	}
}

func without(v any, place string, dropped []string) any {
	switch v := v.(type) {
	case []any:
		kept := make([]any, len(v))
		for i, item := range v {
			kept[i] = without(item, place, dropped)
		}
		return kept
	case map[string]any:
		kept := make(map[string]any, len(v))
		for key, part := range v {
			if at := place + "\x00" + key; !slices.Contains(dropped, at) {
				kept[key] = without(part, at, dropped)
			}
		}
		return kept
	}
	return v
}
