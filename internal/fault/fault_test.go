package fault_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/fault"
)

func stored(err error) *fault.Error { return fault.Decode(fault.Encode(err)) }

func randomError(random *rand.Rand, depth int) error {
	switch random.IntN(2 + min(depth, 3)) {
	case 0:
		return errors.New("plain")
	case 1:
		return &fault.Error{Code: strconv.Itoa(random.IntN(8)), Message: "<coded>"}
	case 2:
		return fmt.Errorf("wrapped: %w", randomError(random, depth-1))
	case 3:
		return stored(randomError(random, depth-1))
	}
	return errors.Join(randomError(random, depth-1), randomError(random, depth-1))
}

func TestStoredErrorKeepsItsTextAndMatchesWhatItDidBefore(t *testing.T) {
	t.Parallel()
	for seed := range uint64(500) {
		err := randomError(rand.New(rand.NewPCG(seed, 0)), 6)
		back := stored(err)
		require.Equal(t, err.Error(), back.Message, "seed %d", seed)
		require.Equal(t, back, stored(back), "seed %d", seed)
		for code := range 8 {
			kind := &fault.Error{Code: strconv.Itoa(code)}
			require.Equal(t, errors.Is(err, kind), errors.Is(back, kind), "seed %d", seed)
		}
	}
}

func TestAnyTextBecomesStorableAndThenStaysAsItIs(t *testing.T) {
	t.Parallel()
	pieces := []string{"a", "\x00", "\xff", "€", "\xe2\x82", "😀"}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var raw strings.Builder
		for range random.IntN(16 << 10) {
			raw.WriteString(pieces[random.IntN(len(pieces))])
		}
		text := fault.Text(raw.String())
		require.True(t, utf8.ValidString(text) && !strings.Contains(text, "\x00"), "seed %d", seed)
		require.LessOrEqual(t, len(text), 16<<10, "seed %d", seed)
		require.Equal(t, text, fault.Text(text), "seed %d", seed)
	}
	require.True(t, strings.HasSuffix(fault.Text(strings.Repeat("a", 20_000)), "... (20000 bytes in all)"))
}

func TestDetailsTravelUnlessTheyCannotBeStored(t *testing.T) {
	t.Parallel()
	with := func(details string) *fault.Error {
		return stored(fmt.Errorf("outer: %w", &fault.Error{Code: "c", Message: "m", Details: []byte(details)}))
	}
	require.JSONEq(t, `{"n":616581622363398142}`, string(with(`{"n":616581622363398142}`).Details))
	for _, details := range []string{"{", "\"\xff\"", strconv.Quote(strings.Repeat("x", 64<<10)), strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000)} {
		back := with(details)
		require.Equal(t, "c", back.Code)
		require.Empty(t, back.Details)
		require.Contains(t, back.Message, "outer: m (details dropped")
	}
}

func TestErrorThatCannotBeReadIsStillStored(t *testing.T) {
	t.Parallel()
	require.ErrorContains(t, stored((*fault.Error)(nil)), "*fault.Error that panics when read")
	require.Nil(t, stored(nil))
	require.Equal(t, fault.New(fault.Failed, "[1]"), fault.Decode([]byte("[1]")))
}

func TestRecodeRenamesEveryCode(t *testing.T) {
	t.Parallel()
	err := fault.Recode(fault.From(errors.Join(fault.Timeout, fault.Cancelled)), func(code string) string { return "child_" + code })
	require.Equal(t, "child_timeout", err.Code)
	require.ErrorIs(t, err, &fault.Error{Code: "child_cancelled"})
	require.NotErrorIs(t, err, fault.Cancelled)
}
