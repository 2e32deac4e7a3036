// Package payload encodes users' values as JSON and checks them, and the names
// they are stored under, against Towpath's limits.
package payload

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/towpath-dev/towpath/internal/fault"
)

// The limits on what is stored.
const (
	DefaultMaxBytes = 4 << 20
	MaxDepth        = 1000
	MaxName         = 255
)

// Encode returns v as JSON, within the limits. It refuses a value that would come back changed. What names the value in an error.
func Encode[T any](what string, v T, maxBytes int) (data []byte, err error) {
	defer func() {
		if p := recover(); p != nil {
			data, err = nil, fault.New(fault.Invalid, "%s cannot be encoded as JSON: panic: %v", what, p)
		}
	}()
	if size, over := farOver(reflect.ValueOf(&v).Elem(), maxBytes); over {
		return nil, fault.New(fault.TooLarge, "%s is at least %d bytes, over the limit of %d: store it elsewhere and pass a reference",
			what, size, maxBytes)
	}
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	// By pointer, so that a MarshalJSON with a pointer receiver is used, as its UnmarshalJSON will be.
	if err := enc.Encode(&v); err != nil {
		if strings.Contains(err.Error(), "exceeded max depth") {
			return nil, tooDeep(what)
		}
		return nil, fault.New(fault.Invalid, "%s cannot be encoded as JSON: %v", what, err)
	}
	data = bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
	if err := Check(what, data, maxBytes); err != nil {
		return nil, err
	}
	if err := findLoss(reflect.ValueOf(&v).Elem(), data); err != nil {
		return nil, fault.New(fault.Invalid, "%s cannot be stored: %v", what, err)
	}
	return data, nil
}

// Check tests valid JSON against the limits.
func Check(what string, data []byte, maxBytes int) error {
	switch {
	case len(data) > maxBytes:
		return fault.New(fault.TooLarge, "%s is %d bytes, over the limit of %d: store it elsewhere and pass a reference",
			what, len(data), maxBytes)
	case !utf8.Valid(data):
		return fault.New(fault.Invalid, "%s is not valid UTF-8: use a []byte for binary data", what)
	case len(data) > 2*MaxDepth && depth(data) > MaxDepth:
		return tooDeep(what)
	}
	return nil
}

func tooDeep(what string) error {
	return fault.New(fault.TooLarge, "%s is nested more than the limit of %d levels deep: flatten it", what, MaxDepth)
}

func depth(data []byte) int {
	level, deepest, inString := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			level++
			deepest = max(deepest, level)
		case c == ']' || c == '}':
			level--
		}
	}
	return deepest
}

// CheckName tests an id or a name. What says which it is, for the error.
func CheckName(what, name string) error {
	switch {
	case name == "":
		return fault.New(fault.Invalid, "%s is empty", what)
	case len(name) > MaxName:
		return fault.New(fault.TooLarge, "%s is %d bytes, over the limit of %d: shorten or hash it", what, len(name), MaxName)
	case !utf8.ValidString(name):
		return fault.New(fault.Invalid, "%s %q is not valid UTF-8", what, name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fault.New(fault.Invalid, "%s %q holds a control character: remove it", what, name)
	}
	return nil
}

// Derive builds an id within the name limit from a readable stem and a suffix
// that makes it unique.
func Derive(stem, suffix string) string {
	if room := MaxName - len(suffix); len(stem) > room {
		stem = strings.ToValidUTF8(stem[:room], "")
	}
	return stem + suffix
}
