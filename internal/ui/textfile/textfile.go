// Package textfile reads text as editors and shells save it.
package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// Decode returns a file's text as UTF-8, with no byte order mark and with LF for
// each CRLF. It reads UTF-8, and UTF-16 that has a mark or begins in ASCII.
//
// It refuses damaged text, where the usual decoders would quietly put in U+FFFD.
func Decode(data []byte) ([]byte, error) {
	var text []byte
	var whole bool
	if order := utf16Order(data); order != nil {
		text, whole = fromUTF16(data, order)
	} else {
		text, whole = validPrefix(data)
	}
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	// A zero is no part of text, and is what UTF-32 looks like from here.
	if zero := bytes.IndexByte(text, 0); zero >= 0 {
		text, whole = text[:zero], false
	}
	if !whole {
		line, column := Place(text, len(text))
		return nil, fmt.Errorf("line %d, column %d is neither UTF-8 nor UTF-16 text: save it as UTF-8", line, column)
	}
	return text, nil
}

// Place returns the line and the column, both from 1, of a byte in decoded text. Columns count characters.
func Place(text []byte, offset int) (line, column int) {
	before := text[:min(max(offset, 0), len(text))]
	return 1 + bytes.Count(before, []byte("\n")), 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
}

func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0:
		return binary.BigEndian
	case data[0] == 0xFF && data[1] == 0xFE, data[1] == 0:
		return binary.LittleEndian
	}
	return nil
}

// fromUTF16 decodes up to the first damage, and reports whether there was none.
func fromUTF16(data []byte, order binary.ByteOrder) (text []byte, whole bool) {
	for len(data) >= 2 {
		r, size := rune(order.Uint16(data)), 2
		if utf16.IsSurrogate(r) {
			if size = 4; len(data) < size {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r == utf8.RuneError {
				break
			}
		}
		text, data = utf8.AppendRune(text, r), data[size:]
	}
	return text, len(data) == 0
}

func validPrefix(data []byte) (text []byte, whole bool) {
	for at := 0; at < len(data); {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			return data[:at], false
		}
		at += size
	}
	return data, true
}
