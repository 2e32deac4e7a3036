package payload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"

	"github.com/towpath-dev/towpath/internal/fault"
)

// Decode reads JSON into a T. A number that lands in an interface stays exact,
// as a json.Number.
func Decode[T any](data []byte) (v T, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
		if err != nil {
			var zero T
			v, err = zero, fault.New(fault.Invalid, "it does not decode as %T: %v", zero, err)
		}
	}()
	if !holdsInterface(reflect.TypeFor[T]()) {
		err = json.Unmarshal(bytes.Clone(data), &v) // cheaper than a Decoder; T's own methods may keep or change the copy
		return v, err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	err = dec.Decode(&v)
	return v, err
}

// DecodeEach reads a list of JSON values. What names the list in an error.
func DecodeEach[T any](what string, list []json.RawMessage) ([]T, error) {
	values := make([]T, len(list))
	for i := range list {
		var err error
		if values[i], err = Decode[T](list[i]); err != nil {
			return nil, fmt.Errorf("number %d of %s: %w", i, what, err)
		}
	}
	return values, nil
}

var interfaceHolders sync.Map // of reflect.Type to bool

func holdsInterface(t reflect.Type) bool {
	holds, known := interfaceHolders.Load(t)
	if !known {
		holds = reachesInterface(t, map[reflect.Type]bool{})
		interfaceHolders.Store(t, holds)
	}
	return holds == true
}

func reachesInterface(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return reachesInterface(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if reachesInterface(field.Type, seen) {
				return true
			}
		}
		return false
	default:
		return t.Kind() == reflect.Interface
	}
}
