package payload

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"
	"unsafe"
)

const (
	longString       = 64
	rememberedBytes  = 64 << 20
	fingerprintSteps = 1 << 22 // which also ends the walk of a value that refers to itself
)

// Fingerprints tells values apart without encoding them. Two values with one fingerprint have the same JSON, though
// not the other way round. It hashes each long string once, so a list that has only grown costs little to take again.
type Fingerprints struct {
	mu      sync.Mutex
	strings map[stringAt][sha256.Size]byte
	held    int
	buffer  []byte
}

// stringAt is a string by its place in memory. Holding that keeps the place from being used for another.
type stringAt struct {
	data *byte
	size int
}

// Fingerprint returns that of a value and some names, or nil if the value has none.
func Fingerprint[T any](f *Fingerprints, v T, names ...string) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := fingerprintWalk{f, fingerprintSteps}
	out := w.add(append(f.buffer[:0], Hash(names...)...), reflect.ValueOf(&v).Elem(), 0)
	if f.buffer = out; w.steps < 0 {
		return nil
	}
	sum := sha256.Sum256(out)
	return sum[:16]
}

type fingerprintWalk struct {
	*Fingerprints

	steps int // that are left; negative once it has given up
}

func (w *fingerprintWalk) add(out []byte, v reflect.Value, level int) []byte {
	if w.steps--; w.steps < 0 || level > MaxDepth {
		w.steps = -1
		return out
	}
	out = append(out, byte(v.Kind()))
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return w.addString(out, v.String())
	case kind == reflect.Struct:
		return w.addStruct(out, v, level)
	case kind == reflect.Bool && v.Bool():
		return append(out, 1)
	case kind == reflect.Bool:
		return append(out, 0)
	case v.CanInt():
		return binary.AppendVarint(out, v.Int())
	case v.CanUint():
		return binary.AppendUvarint(out, v.Uint())
	case v.CanFloat():
		return binary.AppendUvarint(out, math.Float64bits(v.Float()))
	case kind == reflect.Array:
		return w.addList(out, v, level)
	case kind != reflect.Pointer && kind != reflect.Interface && kind != reflect.Slice && kind != reflect.Map:
		w.steps = -1
		return out
	case v.IsNil():
		return append(out, 0)
	case kind == reflect.Slice:
		return w.addList(append(out, 1), v, level)
	case kind == reflect.Map:
		return w.addMap(append(out, 1), v, level)
	case kind == reflect.Interface:
		return w.add(w.addString(append(out, 1), v.Elem().Type().String()), v.Elem(), level+1)
	}
	return w.add(append(out, 1), v.Elem(), level+1)
}

func (w *fingerprintWalk) addString(out []byte, s string) []byte {
	out = binary.AppendUvarint(out, uint64(len(s)))
	if len(s) < longString {
		return append(out, s...)
	}
	at := stringAt{unsafe.StringData(s), len(s)} //nolint:gosec // the pointer is only compared
	sum, known := w.strings[at]
	if !known {
		if w.held += len(s); w.strings == nil || w.held > rememberedBytes {
			w.strings, w.held = map[stringAt][sha256.Size]byte{}, len(s)
		}
		sum = sha256.Sum256([]byte(s))
		w.strings[at] = sum
	}
	return append(out, sum[:16]...)
}

// structParts are the fields that a struct's JSON can depend on, and a hash of their names and tags.
type structParts struct {
	fields []int
	names  string
}

var partsOf = perType(func(t reflect.Type) (parts structParts) {
	var names []string
	for f := range t.Fields() {
		if encodesItself(t) || ((f.IsExported() || f.Anonymous) && f.Tag.Get("json") != "-") {
			parts.fields, names = append(parts.fields, f.Index[0]), append(names, f.Name, string(f.Tag))
		}
	}
	parts.names = Hash(names...)[:8]
	return parts
})

func (w *fingerprintWalk) addStruct(out []byte, v reflect.Value, level int) []byte {
	if v.Type() == timeType && v.CanInterface() {
		t, _ := reflect.TypeAssert[time.Time](v)
		return append(t.AppendFormat(out, time.RFC3339Nano), 0)
	}
	parts := partsOf(v.Type())
	out = append(out, parts.names...)
	for _, i := range parts.fields {
		out = w.add(out, v.Field(i), level+1)
	}
	return out
}

func (w *fingerprintWalk) addList(out []byte, v reflect.Value, level int) []byte {
	out = binary.AppendUvarint(out, uint64(v.Len()))
	if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
		sum := sha256.Sum256(v.Bytes())
		return append(out, sum[:16]...)
	}
	for i := 0; i < v.Len() && w.steps >= 0; i++ {
		out = w.add(out, v.Index(i), level+1)
	}
	return out
}

func (w *fingerprintWalk) addMap(out []byte, v reflect.Value, level int) []byte {
	pairs := make([][]byte, 0, v.Len())
	for key, value := range v.Seq2() {
		pairs = append(pairs, w.add(w.add(nil, key, level+1), value, level+1))
	}
	slices.SortFunc(pairs, bytes.Compare)
	return append(binary.AppendUvarint(out, uint64(len(pairs))), bytes.Join(pairs, nil)...)
}
