// Package textfile reads text as editors and shells save it.
package textfile

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's text as UTF-8, with no byte order mark and with LF for
// each CRLF. It reads UTF-8, and UTF-16 that has its mark.
func Decode(data []byte) ([]byte, error) {
	// The validator comes second, since BOMOverride passes on whatever follows a UTF-8 mark.
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	// A zero is valid UTF-8, but no part of text. UTF-32, and UTF-16 with no mark, are full of them.
	text, _, hasZero := bytes.Cut(text, []byte{0})
	if err != nil || hasZero {
		line, column := Place(text, len(text))
		return nil, fmt.Errorf("line %d, column %d is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8", line, column)
	}
	return text, nil
}

// Place returns the line and the column, both from 1, of a byte in decoded text. Columns count characters.
func Place(text []byte, offset int) (line, column int) {
	before := text[:min(max(offset, 0), len(text))]
	return 1 + bytes.Count(before, []byte("\n")), 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
}
