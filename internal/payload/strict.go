package payload

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
)

// DecodeStrictly reads JSON that a person may have typed, and refuses a key that T lacks. No JSON is null.
func DecodeStrictly[T any](data []byte) (v T, err error) {
	dec := json.NewDecoder(strings.NewReader(cmp.Or(string(data), "null")))
	dec.DisallowUnknownFields()
	err = dec.Decode(&v)
	return v, err
}

// DecodeResult is Decode for the result of an effect or of a plan's step, which a person may have typed. It refuses an object that has
// keys, but none that T has. That would pass for a call which returned nothing.
func DecodeResult[T any](data []byte) (T, error) {
	v, err := Decode[T](data)
	var fields map[string]json.RawMessage
	if err != nil || reflect.TypeFor[T]().Size() == 0 || !isBlank(reflect.ValueOf(&v).Elem()) || json.Unmarshal(data, &fields) != nil {
		return v, err
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		alone, _ := json.Marshal(map[string]json.RawMessage{key: nil}) // null, so that only this key can be unknown
		if _, unknown := DecodeStrictly[T](alone); unknown == nil || !strings.HasSuffix(unknown.Error(), "unknown field "+strconv.Quote(key)) {
			return v, nil
		}
		err = cmp.Or[error](err, fault.New(fault.Invalid, "it does not decode as %T, which has none of its keys, such as %.80q", v, key))
	}
	return v, err
}

func isBlank(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Pointer && v.Type().Elem().Size() > 0 && v.Elem().IsZero())
}
