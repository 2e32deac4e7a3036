package payload_test

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

func randomText(random *rand.Rand) string {
	pieces := []string{"a", "é", "😀", "\x00", `\u0000`, `"`, `\`, "[", "}", "<", "\n", "\u2028", "\x7f"}
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func randomValue(random *rand.Rand, depth int) any {
	switch random.IntN(4 + min(depth, 4)) {
	case 0:
		return nil
	case 1:
		return random.IntN(2) == 0
	case 2:
		return json.Number(strconv.FormatUint(random.Uint64(), 10) + []string{"", ".10", "e400"}[random.IntN(3)])
	case 3:
		return randomText(random)
	case 4, 5:
		list := []any{}
		for range random.IntN(4) {
			list = append(list, randomValue(random, depth-1))
		}
		return list
	}
	object := map[string]any{}
	for range random.IntN(4) {
		object[randomText(random)] = randomValue(random, depth-1)
	}
	return object
}

func TestAnyValueSurvivesEncodingAndKeepsItsDigestWhenRespelled(t *testing.T) {
	t.Parallel()
	for seed := range uint64(500) {
		v := randomValue(rand.New(rand.NewPCG(seed, 0)), 5)
		data, err := payload.Encode("it", v, payload.DefaultMaxBytes)
		require.NoError(t, err)
		for _, form := range [][]byte{data, payload.Canonical(data)} {
			back, err := payload.Decode[any](form)
			require.NoError(t, err)
			require.Equal(t, v, back, "seed %d", seed)
		}
		respelled, err := json.MarshalIndent(v, " ", "\t")
		require.NoError(t, err)
		require.Equal(t, payload.Digest(data), payload.Digest(respelled), "seed %d", seed)

		require.NoError(t, payload.Check("it", data, len(data)))
		require.ErrorIs(t, payload.Check("it", data, len(data)-1), fault.TooLarge)
	}
}

func TestDepthCountsNoBracketInsideAString(t *testing.T) {
	t.Parallel()
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var v any = randomText(random)
		for range payload.MaxDepth {
			v = []any{randomText(random), v}
		}
		_, err := payload.Encode("it", v, payload.DefaultMaxBytes)
		require.NoError(t, err, "seed %d", seed)
		_, err = payload.Encode("it", map[string]any{"": v}, payload.DefaultMaxBytes)
		require.ErrorIs(t, err, fault.TooLarge, "seed %d", seed)
	}
	_, err := payload.Encode("it", json.RawMessage(strings.Repeat("[", 20_000)+strings.Repeat("]", 20_000)), payload.DefaultMaxBytes)
	require.ErrorIs(t, err, fault.TooLarge)
}

func TestStoredFormsNeverChange(t *testing.T) {
	t.Parallel()
	require.Equal(t, `{"B":[1.0,true,null],"a":"<é\u0000\n/"}`, //nolint:testifylint // the spelling is the point
		string(payload.Canonical([]byte(`{ "a": "\u003c\u00e9\u0000\u000a\/", "B": [1.0, true, null] }`))))
	require.Equal(t, "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a", hex.EncodeToString(payload.Digest([]byte("{ }"))))
	require.Equal(t, "ea1cc672b17a5c99d273503a298965ef", payload.Hash("a", "bc"))
	require.NotEqual(t, payload.Hash("a", "bc"), payload.Hash("ab", "c"))
}

type explosive struct{}

func (*explosive) MarshalJSON() ([]byte, error) { panic("boom") }
func (*explosive) UnmarshalJSON([]byte) error   { panic("boom") }

func TestWhatJSONCannotHoldIsInvalid(t *testing.T) {
	t.Parallel()
	cycle := map[string]any{}
	cycle["self"] = cycle
	for _, v := range []any{math.NaN(), make(chan int), cycle, &explosive{}, json.RawMessage("{"), json.RawMessage("\"\xff\"")} {
		_, err := payload.Encode("the input", v, 100)
		require.ErrorIs(t, err, fault.Invalid)
		require.ErrorContains(t, err, "the input")
	}
	_, err := payload.Decode[explosive]([]byte("1"))
	require.ErrorContains(t, err, "boom")
	partial, err := payload.Decode[[]int]([]byte(`[1,"x"]`))
	require.ErrorContains(t, err, "does not decode as []int")
	require.Nil(t, partial)
}

func TestNamesAreShortPrintableUTF8(t *testing.T) {
	t.Parallel()
	require.NoError(t, payload.CheckName("it", strings.Repeat("€", 85)))
	require.ErrorIs(t, payload.CheckName("it", strings.Repeat("€", 85)+"a"), fault.TooLarge)
	for _, name := range []string{"", "a\x00", "\t", "\x7f", "\u0085", "\xff"} {
		require.ErrorIs(t, payload.CheckName("it", name), fault.Invalid, "%q", name)
	}
	for n := range 20 {
		suffix := strings.Repeat("s", n)
		id := payload.Derive(strings.Repeat("😀", 100), suffix)
		require.NoError(t, payload.CheckName("it", id))
		require.True(t, strings.HasSuffix(id, "😀"+suffix))
	}
}

func refusal[T any](text string) error {
	_, err := payload.DecodeResult[T]([]byte(text))
	return err
}

func TestAResultWithOtherKeysInPlaceOfItsOwnIsRefused(t *testing.T) {
	type (
		card    struct{ Brand string }
		payment struct {
			ID   string `json:"id"`
			Card card
		}
	)
	for _, text := range []string{`{}`, `null`, `{"id": ""}`, `{"ID": "", "card": {}, "other": 1}`} {
		require.NoError(t, refusal[payment](text), text)
		require.NoError(t, refusal[*payment](text), text)
	}
	const foreign = `{"z": 1, "charge": "ch_1"}`
	require.ErrorContains(t, refusal[payment](foreign), `unknown key "charge" and lacks "id"`)
	require.ErrorIs(t, refusal[*payment](foreign), fault.Invalid)
	require.NoError(t, refusal[struct{}](foreign))
	require.NoError(t, refusal[*struct{}](foreign))
	require.NoError(t, refusal[map[string]json.RawMessage](foreign))
	require.NoError(t, refusal[json.RawMessage](foreign))
}
