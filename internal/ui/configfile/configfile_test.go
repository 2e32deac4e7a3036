package configfile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnyLineEndingWillDo(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"\n", "\r\n", "\r"} {
		var a, b int
		require.NoError(t, Decode("f", []byte("a = 1 # one"+end+"b = 2"+end), []Key{{"a", &a}, {"b", &b}}))
		require.Equal(t, []int{1, 2}, []int{a, b})
	}
}

func TestASpaceThatOnlyLooksPlainIsNamed(t *testing.T) {
	t.Parallel()
	var a string
	for _, line := range []string{"a =\u00a0'x'", "a\u00a0= 'x'", "\u3000a = 'x'"} {
		require.ErrorContains(t, Decode("f", []byte(line), []Key{{"a", &a}}), "unusual space")
	}
	require.NoError(t, Decode("f", []byte("a = 'x\u00a0y'"), []Key{{"a", &a}}))
	require.Equal(t, "x\u00a0y", a)
}
