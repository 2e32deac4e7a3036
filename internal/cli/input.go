package cli

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/towpath-dev/towpath/internal/payload"
)

// A payload's limit counts compact UTF-8. This leaves room for UTF-16 and indentation.
const maxInput = 8 * payload.DefaultMaxBytes

// readJSON reads a flag's value: JSON itself, @FILE, or - for standard input.
// The result is compact UTF-8, however the text was saved.
func readJSON(flag, value string, stdin io.Reader) (json.RawMessage, error) {
	data, err := readValue(value, stdin)
	if err == nil {
		data, err = toUTF8(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	var raw json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &raw)); ok {
		line := 1 + bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf(`%s is not JSON: line %d: %w (give a value such as '{"id": 1}' or '"text"', @FILE, or -)`, flag, line, syntax)
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, raw)
	return compact.Bytes(), err
}

func readValue(value string, stdin io.Reader) ([]byte, error) {
	from := stdin
	switch {
	case value == "-" || value == "@-":
	case strings.HasPrefix(value, "@"):
		file, err := os.Open(value[1:])
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	default:
		return []byte(value), nil
	}
	data, err := io.ReadAll(io.LimitReader(from, maxInput+1))
	if len(data) > maxInput {
		return nil, fmt.Errorf("it is far over the limit of %d bytes", payload.DefaultMaxBytes)
	}
	return data, err
}

// toUTF8 drops a byte order mark and decodes UTF-16. It refuses damaged text,
// where the usual decoders would quietly put U+FFFD into the stored value.
func toUTF8(data []byte) ([]byte, error) {
	// JSON begins with an ASCII character, so a zero byte gives UTF-16 away even with no mark.
	var order binary.ByteOrder
	switch {
	case len(data) < 2:
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0:
		order = binary.BigEndian
	case data[0] == 0xFF && data[1] == 0xFE, data[1] == 0:
		order = binary.LittleEndian
	}
	valid := utf8.Valid(data)
	if order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		runes := utf16.Decode(units)
		valid = len(data)%2 == 0 && slices.Equal(utf16.Encode(runes), units)
		data = []byte(string(runes))
	}
	if !valid {
		return nil, errors.New("it is neither UTF-8 nor UTF-16: save it as UTF-8")
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}
