package payload

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
)

// A value that is within this much of its limit is encoded, so that its refusal can give its exact size.
const nearly = 1 << 20

// farOver reports whether v's JSON must be well over maxBytes, and a size that it has at least. It looks at
// little more than that much of v, where encoding would first copy all of it several times.
//
// A capped writer cannot do this, since encoding/json builds its whole output before it writes any.
// Nor can v's size in memory, which would refuse a value for a large field that is never written.
func farOver(v reflect.Value, maxBytes int) (size int, over bool) {
	if maxBytes > math.MaxInt/2 {
		return 0, false
	}
	g := gauge{stop: maxBytes + nearly}
	g.add(v, 0)
	return g.size, g.size > g.stop
}

// gauge adds up bytes that encoding/json is sure to write. Where it cannot be sure, it counts nothing.
type gauge struct{ size, stop int }

// add reports whether to go on.
func (g *gauge) add(v reflect.Value, level int) bool {
	if level > 4*MaxDepth { // perhaps a cycle, which the encoder explains better
		g.size = 0
		return false
	}
	if !v.IsValid() {
		return true
	}
	more := true
	switch s, kind := layoutOf(v.Type()), v.Kind(); {
	case s.raw:
		g.addRaw(v.Bytes())
	case s.custom:
	case kind == reflect.String, s.binary:
		g.size += v.Len()
	case kind == reflect.Pointer, kind == reflect.Interface:
		more = g.add(v.Elem(), level+1)
	case kind == reflect.Slice, kind == reflect.Array:
		g.size += v.Len() // the commas
		for i := 0; more && i < v.Len(); i++ {
			more = g.add(v.Index(i), level+1)
		}
	case kind == reflect.Map:
		g.size += v.Len()
		for entry := v.MapRange(); more && entry.Next(); {
			more = g.add(entry.Key(), level+1) && g.add(entry.Value(), level+1)
		}
	case kind == reflect.Struct:
		g.size++
		for i := 0; more && i < len(s.fields); i++ {
			more = g.add(v.Field(s.fields[i]), level+1)
		}
	}
	return more && g.size <= g.stop
}

func (g *gauge) addRaw(data []byte) {
	for i := 0; i < len(data) && g.size <= g.stop; i++ {
		if data[i] > ' ' {
			g.size++
		}
	}
}

type layout struct {
	raw, custom, binary bool
	fields              []int // of a struct: those that are sure to be written unless empty
}

var layoutOf = perType(func(t reflect.Type) *layout {
	l := &layout{
		raw:    t == reflect.TypeFor[json.RawMessage](),
		custom: t.Kind() != reflect.Pointer && encodesItself(t), // a pointer's target will say
		binary: t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8,
	}
	if t.Kind() == reflect.Struct {
		for _, f := range fieldsOf(t) {
			if len(f.Index) == 1 && f.IsExported() && !strings.Contains(f.Tag.Get("json"), ",omitzero") {
				l.fields = append(l.fields, f.Index[0])
			}
		}
	}
	return l
})
