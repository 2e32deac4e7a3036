package payload

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Digest is the SHA-256 of the canonical form of valid JSON.
func Digest(data []byte) []byte { return digestOfCanonical(Canonical(data)) }

func digestOfCanonical(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

// Canonical rewrites valid JSON with no spacing, keys sorted by their bytes,
// numbers as they were written, and strings escaped as Postgres's to_json does.
// Stored digests depend on this form, so it can never change.
func Canonical(data []byte) []byte {
	if len(bytes.TrimLeft(data, "0123456789")) == 0 {
		return data // a plain number, as many ids and amounts are
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var v any
	if err := dec.Decode(&v); err != nil {
		return data
	}
	return appendValue(make([]byte, 0, len(data)), v)
}

func appendValue(out []byte, v any) []byte {
	switch v := v.(type) {
	case map[string]any:
		out = append(out, '{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendValue(append(appendString(out, key), ':'), v[key])
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendValue(out, item)
		}
		return append(out, ']')
	case string:
		return appendString(out, v)
	case json.Number:
		return append(out, v...)
	case nil:
		return append(out, "null"...)
	default:
		return fmt.Append(out, v)
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendString(out []byte, s string) []byte {
	out = append(out, '"')
	for _, c := range []byte(s) {
		switch {
		case shortEscapes[c] != 0:
			out = append(out, '\\', shortEscapes[c])
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}

// Hash returns 32 hex digits that identify a list of strings.
func Hash(parts ...string) string {
	buf := make([]byte, 0, 256)
	for _, part := range parts {
		buf = append(binary.AppendUvarint(buf, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(buf)
	return hex.EncodeToString(sum[:16])
}
