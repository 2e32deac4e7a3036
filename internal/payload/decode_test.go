package payload_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/payload"
)

func decodesAs[T any](t *testing.T, text string, want T) {
	t.Helper()
	for range 2 { // what is learnt of a type is remembered
		got, err := payload.Decode[T]([]byte(text))
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestANumberStaysExactWhereverItsInterfaceLies(t *testing.T) {
	type (
		leaf     struct{ V any }
		embedded struct{ leaf }
		chain    struct {
			Next *chain
			Leaf *leaf
		}
		plain struct {
			Next *plain
			N    int64
		}
	)
	const n = json.Number("9007199254740993")
	decodesAs[any](t, `9007199254740993`, n)
	decodesAs(t, `[9007199254740993]`, []any{n})
	decodesAs(t, `[9007199254740993]`, [1]any{n})
	decodesAs(t, `{"k":[{"V":9007199254740993}]}`, map[string][]*leaf{"k": {{n}}})
	decodesAs(t, `{"V":9007199254740993}`, embedded{leaf{n}})
	decodesAs(t, `{"Next":{"Leaf":{"V":9007199254740993}}}`, chain{Next: &chain{Leaf: &leaf{n}}})
	decodesAs(t, `{"Leaf":{"V":9007199254740993}}`, &chain{Leaf: &leaf{n}})
	decodesAs(t, `{"Next":{"N":9007199254740993}}`, plain{Next: &plain{N: 9007199254740993}})
}

// secret wipes what it was read from.
type secret struct{ text string }

func (s *secret) UnmarshalText(text []byte) error {
	s.text = string(text)
	clear(text)
	return nil
}

func TestATypeCannotChangeTheBytesThatItIsReadFrom(t *testing.T) {
	type withInterface struct {
		S secret
		V any
	}
	data := []byte(`{"S":"hush"}`)
	plain, err := payload.Decode[struct{ S secret }](data)
	require.NoError(t, err)
	other, err := payload.Decode[withInterface](data)
	require.NoError(t, err)
	require.Equal(t, []string{"hush", "hush"}, []string{plain.S.text, other.S.text})
	require.JSONEq(t, `{"S":"hush"}`, string(data))
}
