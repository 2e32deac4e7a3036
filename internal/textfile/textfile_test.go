package textfile_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/textfile"
)

func inUTF16(order binary.AppendByteOrder, text string) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestTextReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	for _, want := range []string{"", "7", "a = \"é😀\uFFFD\"\n\n[b]\n"} {
		for _, text := range []string{want, strings.ReplaceAll(want, "\n", "\r\n")} {
			marked := "\uFEFF" + text
			for _, saved := range [][]byte{[]byte(text), []byte(marked), inUTF16(binary.LittleEndian, marked), inUTF16(binary.BigEndian, marked)} {
				got, err := textfile.Decode(saved)
				require.NoError(t, err, "%q", saved)
				require.Equal(t, want, string(got), "%q", saved)
			}
		}
	}
}

func TestDamagedTextIsRefusedWithItsPlace(t *testing.T) {
	t.Parallel()
	for saved, want := range map[string]string{
		"a\r\né\xe9":                         "line 2, column 2", // Latin-1
		"\uFEFFa\xe9b":                       "line 1, column 2",
		"ab\xc3":                             "line 1, column 3", // cut short
		strings.Repeat("é\n", 9000) + "\xe9": "line 9001, column 1",
		"1\x002\x00":                         "line 1, column 2", // UTF-16 with no mark
		"\x001\x002":                         "line 1, column 1",
		"\xff\xfe\x00\x001\x00\x00\x00":      "line 1, column 1", // UTF-32
	} {
		_, err := textfile.Decode([]byte(saved))
		require.ErrorContains(t, err, want, "%q", saved)
		require.ErrorContains(t, err, "save it as UTF-8")
	}
}
