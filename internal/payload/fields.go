package payload

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
)

// field is a struct's field as encoding/json sees it.
type field struct {
	reflect.StructField

	key              string
	tagged           bool
	optional, quoted bool // it has omitempty or omitzero; it has the option "string"
}

var fieldsOf = perType(func(t reflect.Type) []field {
	all := appendFields(nil, t, nil, []reflect.Type{t})
	// Of fields with one key, the least embedded wins, and then the one with a tag. If that leaves two, JSON drops both.
	return slices.DeleteFunc(slices.Clone(all), func(f field) bool {
		return slices.ContainsFunc(all, func(rival field) bool {
			deeper := len(f.Index) - len(rival.Index)
			return rival.key == f.key && !slices.Equal(rival.Index, f.Index) && (deeper > 0 || (deeper == 0 && (rival.tagged || !f.tagged)))
		})
	})
})

func appendFields(all []field, t reflect.Type, index []int, within []reflect.Type) []field {
	for f := range t.Fields() {
		tag, target := f.Tag.Get("json"), f.Type
		if target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		options := strings.Split(tag, ",")
		embeds := f.Anonymous && target.Kind() == reflect.Struct
		f.Index = slices.Concat(index, f.Index)
		switch {
		case tag == "-", !f.IsExported() && !embeds:
		case embeds && options[0] == "":
			if !slices.Contains(within, target) {
				all = appendFields(all, target, f.Index, append(within, target))
			}
		default:
			has := func(option string) bool { return slices.Contains(options[1:], option) }
			all = append(all, field{f, cmp.Or(options[0], f.Name), options[0] != "", has("omitempty") || has("omitzero"), has("string")})
		}
	}
	return all
}

// perType remembers what fn says of each type.
func perType[V any](fn func(reflect.Type) V) func(reflect.Type) V {
	var known sync.Map
	return func(t reflect.Type) V {
		v, ok := known.Load(t)
		if !ok {
			v, _ = known.LoadOrStore(t, fn(t))
		}
		return v.(V) //nolint:forcetypeassert // nothing else is stored
	}
}

// holding returns a test of whether a type is, or has anywhere inside it, a type that passes is.
func holding(is func(reflect.Type) bool) func(reflect.Type) bool {
	var reaches func(t reflect.Type, seen map[reflect.Type]bool) bool
	reaches = func(t reflect.Type, seen map[reflect.Type]bool) bool {
		if seen[t] {
			return false
		}
		seen[t] = true
		if is(t) {
			return true
		}
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			return reaches(t.Elem(), seen)
		case reflect.Struct:
			for f := range t.Fields() {
				if (f.IsExported() || f.Anonymous) && reaches(f.Type, seen) {
					return true
				}
			}
		default:
		}
		return false
	}
	return perType(func(t reflect.Type) bool { return reaches(t, map[reflect.Type]bool{}) })
}

var timeType = reflect.TypeFor[time.Time]()

func implements[I any](t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[I]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

var encodesItself = perType(func(t reflect.Type) bool {
	return implements[json.Marshaler](t) || implements[encoding.TextMarshaler](t)
})

func decodesItself(t reflect.Type) bool {
	return implements[json.Unmarshaler](t) || implements[encoding.TextUnmarshaler](t)
}
