package cli

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
)

func inUTF16(order binary.AppendByteOrder, text string) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestJSONReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	for _, want := range []string{`7`, `"é"`, `{"z":616581622363398142,"a":["😀` + "\uFFFD" + `",1.10]}`} {
		var indented bytes.Buffer
		require.NoError(t, json.Indent(&indented, []byte(want), "", "\t"))
		for _, text := range []string{want, strings.ReplaceAll(indented.String()+"\n", "\n", "\r\n")} {
			marked := "\uFEFF" + text
			for _, saved := range [][]byte{[]byte(text), []byte(marked), inUTF16(binary.LittleEndian, marked), inUTF16(binary.BigEndian, marked)} {
				got, err := readJSON("--result", "-", bytes.NewReader(saved))
				require.NoError(t, err, "%q", saved)
				require.Equal(t, want, string(got))
			}
		}
	}
}

func TestDamagedJSONIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	for saved, want := range map[string]string{
		"":                              "is not JSON",
		"{\n\"a\": 1,\n}":               "line 3, column 1",
		"\uFEFF[\r\n\"é\" 1]":           "line 2, column 5",
		strings.Repeat("[", 20_000):     "levels deep",
		"1 2":                           "is not JSON",
		"\"caf\xe9\"":                   "save it as UTF-8",
		"1\x002\x00":                    "UTF-16 with a byte order mark",
		"\xff\xfe1\x002":                "is not JSON", // cut short
		strings.Repeat(" ", maxInput+1): "over the limit",
	} {
		_, err := readJSON("--result", "-", strings.NewReader(saved))
		require.ErrorContains(t, err, want)
	}
}
