package payload_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/testutil/fuzztest"
)

var documents = []string{
	`{"b": [1, 2.50, -0, 1e400], "a": {"z": null, "": true}}`, `{"k": 1, "k": 2, "\u006b": 616581622363398142}`,
	`"\u0000\u001f\u007f\b\/\\\" é \ud83d\ude00 \ud800 \u2028 <&>"`, `[[], {}, ["]\\", {"[\"": [[12]]}]]`, ` 12345.678E+9 `,
}

// The canonical form holds the same value, so other values have other digests. And every spelling has the same one.
func FuzzCanonicalFormKeepsTheValueAndDropsTheSpelling(f *testing.F) {
	for _, doc := range fuzztest.Corpus(documents...) {
		f.Add([]byte(doc))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		canonical := payload.Canonical(doc)
		if !json.Valid(doc) || payload.Check("it", doc, len(doc)) != nil {
			return
		}
		require.True(t, json.Valid(canonical) && utf8.Valid(canonical), "%q", canonical)
		value, err := payload.Decode[any](doc)
		require.NoError(t, err)
		back, err := payload.Decode[any](canonical)
		require.NoError(t, err)
		require.Equal(t, value, back)

		respelled, err := json.MarshalIndent(value, "", "\t") // sorts the keys, drops repeats and escapes HTML
		require.NoError(t, err)
		require.Equal(t, payload.Digest(doc), payload.Digest(respelled))
		require.Equal(t, canonical, payload.Canonical(canonical))
	})
}

// Any document is taken when it is wrapped to exactly the limit, by a decoder's count, and refused one level deeper.
func FuzzDepthIsCountedAsADecoderWould(f *testing.F) {
	for _, doc := range fuzztest.Corpus(documents...) {
		f.Add([]byte(doc))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		room := payload.MaxDepth - decodedDepth(doc)
		if !json.Valid(doc) || !utf8.Valid(doc) || room < 0 {
			return
		}
		wrapped := func(levels int) []byte {
			return []byte(strings.Repeat("[", levels) + string(doc) + strings.Repeat("]", levels))
		}
		require.NoError(t, payload.Check("it", wrapped(room), payload.DefaultMaxBytes))
		require.ErrorIs(t, payload.Check("it", wrapped(room+1), payload.DefaultMaxBytes), fault.TooLarge)
	})
}

func decodedDepth(doc []byte) (deepest int) {
	dec := json.NewDecoder(bytes.NewReader(doc))
	dec.UseNumber()
	for level := 0; ; deepest = max(deepest, level) {
		token, err := dec.Token()
		switch {
		case err != nil:
			return deepest
		case token == json.Delim('['), token == json.Delim('{'):
			level++
		case token == json.Delim(']'), token == json.Delim('}'):
			level--
		}
	}
}
