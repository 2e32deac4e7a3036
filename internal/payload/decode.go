package payload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// Decode reads JSON into a T, with the same result on every host. A number that lands in an interface stays exact,
// as a json.Number. It refuses what looks like a rename: see [Shape.Check].
func Decode[T any](data []byte) (T, error) { return decode[T](data, (*Shape).Check) }

// DecodeResult is Decode for the result of a step, an effect or a run: see [Shape.CheckResult].
func DecodeResult[T any](data []byte) (T, error) { return decode[T](data, (*Shape).CheckResult) }

func decode[T any](data []byte, fits func(*Shape, []byte) error) (v T, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
		if err != nil {
			var zero T
			v, err = zero, fault.New(fault.Invalid, "it does not decode as %T: %v", zero, err)
		}
	}()
	t := reflect.TypeFor[T]()
	if !holdsStructOrInterface(t) {
		err = json.Unmarshal(bytes.Clone(data), &v) // cheaper than a Decoder; T's own methods may keep or change the copy
		return v, err
	}
	if v, err = decodeWith[T](data, true); err != nil {
		// Only a value with an unknown key is worth a closer look.
		if v, err = decodeWith[T](data, false); err == nil {
			err = fits(shapeOf(t), data)
		}
	}
	if err == nil && holdsTime(t) {
		pinZones(reflect.ValueOf(&v).Elem())
	}
	return v, err
}

func decodeWith[T any](data []byte, onlyKnownKeys bool) (v T, err error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if onlyKnownKeys {
		dec.DisallowUnknownFields()
	}
	err = dec.Decode(&v)
	return v, err
}

// DecodeEach reads a list of results. What names the list in an error.
func DecodeEach[T any](what string, list []json.RawMessage) ([]T, error) {
	values := make([]T, len(list))
	for i := range list {
		var err error
		if values[i], err = DecodeResult[T](list[i]); err != nil {
			return nil, fmt.Errorf("number %d of %s: %w", i, what, err)
		}
	}
	return values, nil
}

// DecodeStrictly reads JSON that a person may have typed, and refuses a key that T lacks. No JSON is null.
func DecodeStrictly[T any](data []byte) (v T, err error) {
	if len(data) == 0 {
		return v, nil
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	err = dec.Decode(&v)
	return v, err
}

var (
	holdsStructOrInterface = holding(func(t reflect.Type) bool { return t.Kind() == reflect.Struct || t.Kind() == reflect.Interface })
	holdsTime              = holding(timeType.ConvertibleTo)
)

// pinZones gives each time in v its offset for good. Package time gives it the host's zone if that happens to have
// the same offset, and adding months to it would then follow that zone's summer time.
func pinZones(v reflect.Value) {
	switch t := v.Type(); {
	case !holdsTime(t):
	case t.Kind() == reflect.Struct && timeType.ConvertibleTo(t):
		if !v.CanSet() {
			return
		}
		at, _ := reflect.TypeAssert[time.Time](v.Convert(timeType))
		if _, offset := at.Zone(); at.Location() == time.Local { //nolint:gosmopolitan // this is what removes it
			v.Set(reflect.ValueOf(at.In(time.FixedZone("", offset))).Convert(t))
		}
	case t.Kind() == reflect.Struct:
		for f, part := range v.Fields() {
			if f.IsExported() || f.Anonymous {
				pinZones(part)
			}
		}
	case t.Kind() == reflect.Pointer && !v.IsNil():
		pinZones(v.Elem())
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		for i := range v.Len() {
			pinZones(v.Index(i))
		}
	case t.Kind() == reflect.Map && v.CanInterface():
		for _, key := range v.MapKeys() {
			part := reflect.New(t.Elem()).Elem()
			part.Set(v.MapIndex(key))
			pinZones(part)
			v.SetMapIndex(key, part)
		}
	}
}
