package payload_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/payload"
)

type hidden struct{ text string }

func (h hidden) MarshalText() ([]byte, error) { return []byte(h.text), nil }

func TestValuesWithDifferentJSONHaveDifferentFingerprints(t *testing.T) {
	t.Parallel()
	long, noon := strings.Repeat("x", 200), time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	values := func() []any {
		return []any{
			nil, 1, 2, 1.5, true, false, "", "1", long, long[:199], long[:199] + "y", []byte("a"), []byte("b"), []string(nil), []string{},
			[]string{"ab", ""}, []string{"a", "b"}, []string{"b", "a"}, [][]int{{1}, {}}, [][]int{{}, {1}}, hidden{"a"}, hidden{"b"},
			map[string]int{"a": 1, "b": 2, "c": 3}, map[string]int{"a": 2, "b": 1, "c": 3}, noon, noon.In(time.FixedZone("", 3600)),
			struct{ A int }{1}, struct{ B int }{1}, struct {
				A int `json:"a"`
			}{1}, new(3), new(4),
		}
	}
	var first, second payload.Fingerprints
	seen := map[string]bool{}
	for i, v := range values() {
		mark := payload.Fingerprint(&first, v)
		require.False(t, mark == nil || seen[string(mark)], "%#v", v)
		seen[string(mark)] = true
		require.Equal(t, mark, payload.Fingerprint(&second, values()[i]), "%#v", v)
		require.NotEqual(t, mark, payload.Fingerprint(&first, v, "another name"))
	}
	type ring struct{ Left, Right *ring }
	r := &ring{}
	r.Left, r.Right = r, r
	require.Nil(t, payload.Fingerprint(&first, r))
}

func TestPiecesMakeUpTheirTextAndAreFoundAgainAfterAShift(t *testing.T) {
	t.Parallel()
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("abcdefghé世😀 ")
	var text []byte
	for len(text) < 200_000 {
		text = utf8.AppendRune(text, letters[random.IntN(len(letters))])
	}
	pieces := slices.Collect(payload.Pieces(text))
	require.Equal(t, text, bytes.Join(pieces, nil))
	require.False(t, slices.ContainsFunc(pieces, func(p []byte) bool { return !utf8.Valid(p) }))
	fresh := 0
	for piece := range payload.Pieces(append([]byte("something before it"), text...)) {
		if !slices.ContainsFunc(pieces, func(p []byte) bool { return bytes.Equal(p, piece) }) {
			fresh++
		}
	}
	require.Less(t, fresh, len(pieces)/20)
}
