package payload

import (
	"bytes"
	"fmt"
	"reflect"
	"strconv"
	"time"
	"unicode/utf8"
)

// findLoss says which part of v would not come back as it is, though encoding/json has written v as data without complaint.
func findLoss(v reflect.Value, data []byte) error {
	// That escape is what it writes for a byte that is not UTF-8.
	finder := lossFinder{badText: bytes.Contains(data, []byte(`\ufffd`))}
	if place, why := finder.find(v); why != "" {
		return fmt.Errorf("%s %s", describePlace(place), why)
	}
	return nil
}

type lossFinder struct {
	badText bool
	ownRead bool // the value is inside one that decodes itself, and so may restore what JSON cannot
}

var mayLose = holding(func(t reflect.Type) bool { return t == timeType || t.Kind() == reflect.Interface || isHollow(t) })

// isHollow reports whether a struct has fields, of which JSON sees none.
var isHollow = perType(func(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || encodesItself(t) || len(fieldsOf(t)) > 0 {
		return false
	}
	for f := range t.Fields() {
		if f.Tag.Get("json") != "-" {
			return true
		}
	}
	return false
})

const notText = "is not valid UTF-8: use a []byte for binary data"

func (f lossFinder) find(v reflect.Value) (place, why string) {
	switch t := v.Type(); {
	case !f.badText && !mayLose(t):
	case t == timeType && v.CanInterface():
		at, _ := reflect.TypeAssert[time.Time](v)
		if _, offset := at.Zone(); offset%60 != 0 {
			return "", "is a time whose offset has seconds, which JSON drops: use UTC"
		}
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Interface:
		if v.IsNil() {
			break
		}
		if t.Kind() == reflect.Interface && t.NumMethod() > 0 && !f.ownRead {
			return "", fmt.Sprintf("is the interface %s, which JSON cannot be read into: use a concrete type", t)
		}
		return f.find(v.Elem())
	case encodesItself(t):
	case t.Kind() == reflect.String && !utf8.ValidString(v.String()):
		return "", notText
	case isHollow(t) && !v.IsZero():
		return "", fmt.Sprintf("is a %s, which has no field that JSON keeps: export its fields", t)
	default:
		f.ownRead = f.ownRead || decodesItself(t)
		return f.findInParts(v)
	}
	return "", ""
}

func (f lossFinder) findInParts(v reflect.Value) (place, why string) {
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range fieldsOf(v.Type()) {
			if part, err := v.FieldByIndexErr(field.Index); err == nil {
				if place, why = f.find(part); why != "" {
					return "." + field.key + place, why
				}
			}
		}
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			if place, why = f.find(v.Index(i)); why != "" {
				return "[" + strconv.Itoa(i) + "]" + place, why
			}
		}
	case reflect.Map:
		for key, part := range v.Seq2() {
			if _, why = f.find(key); why != "" {
				return "", "has a key that " + why
			}
			if place, why = f.find(part); why != "" {
				return fmt.Sprint(".", key, place), why
			}
		}
	default:
	}
	return "", ""
}
