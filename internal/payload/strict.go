package payload

import (
	"cmp"
	"encoding/json"
	"strings"
)

// DecodeStrictly reads JSON that a person may have typed, and refuses a key that T lacks. No JSON is null.
func DecodeStrictly[T any](data []byte) (v T, err error) {
	dec := json.NewDecoder(strings.NewReader(cmp.Or(string(data), "null")))
	dec.DisallowUnknownFields()
	err = dec.Decode(&v)
	return v, err
}
