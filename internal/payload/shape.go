package payload

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// Shape is the JSON Schema of a Go type. The zero Shape allows any value.
type Shape struct {
	Type       Types             `json:"type,omitempty"`
	Format     string            `json:"format,omitempty"`
	Encoding   string            `json:"contentEncoding,omitempty"`
	Properties map[string]*Shape `json:"properties,omitempty"`
	Required   []string          `json:"required,omitempty"` // the keys that Go always writes
	Items      *Shape            `json:"items,omitempty"`
	Values     *Shape            `json:"additionalProperties,omitempty"` // of a map

	addsKeys bool // the type encodes itself, so it may write keys that it does not read
}

// Types is a JSON type, and then "null" if Go may write that instead.
type Types []string

// MarshalJSON writes a single type as a string.
func (t Types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Types) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]string)(t))
	}
	*t = Types{""}
	return json.Unmarshal(data, &(*t)[0])
}

// ShapeOf returns the shape of the JSON that a T decodes from. The shape of a recursive type has cycles.
func ShapeOf[T any]() *Shape { return shapeOf(reflect.TypeFor[T]()) }

var shapeOf = perType(func(t reflect.Type) *Shape { return infer(t, map[reflect.Type]*Shape{}) })

func infer(t reflect.Type, begun map[reflect.Type]*Shape) *Shape {
	if s := begun[t]; s != nil {
		return s
	}
	s := &Shape{}
	begun[t] = s
	nullable := false
	for ; t.Kind() == reflect.Pointer && t.Elem() != t; t = t.Elem() {
		nullable = true
	}
	name := ""
	switch kind := t.Kind(); {
	case t == timeType:
		name, s.Format = "string", "date-time"
	case decodesItself(t), t == reflect.TypeFor[json.Number]():
	case kind == reflect.Bool:
		name = "boolean"
	case kind >= reflect.Int && kind <= reflect.Uintptr:
		name = "integer"
	case kind == reflect.Float32, kind == reflect.Float64:
		name = "number"
	case kind == reflect.String:
		name = "string"
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !encodesItself(t.Elem()):
		name, s.Encoding, nullable = "string", "base64", true
	case kind == reflect.Slice, kind == reflect.Array:
		name, s.Items, nullable = "array", infer(t.Elem(), begun), nullable || kind == reflect.Slice
	case kind == reflect.Map:
		name, s.Values, nullable = "object", infer(t.Elem(), begun), true
	case kind == reflect.Struct:
		name, s.Properties, s.addsKeys = "object", map[string]*Shape{}, encodesItself(t)
		for _, f := range fieldsOf(t) {
			if s.Properties[f.key] = infer(f.Type, begun); f.quoted {
				s.Properties[f.key] = &Shape{}
			}
			if !f.optional {
				s.Required = append(s.Required, f.key)
			}
		}
	}
	if name != "" {
		s.Type = Types{name}
		if nullable {
			s.Type = append(s.Type, "null")
		}
	}
	return s
}

// A published shape has at most this many parts. Those beyond allow any value.
const maxShapeParts = 2000

// JSON returns the shape as it is published, or nil for no shape. Where a type holds itself, it allows any value.
func (s *Shape) JSON() []byte {
	if s == nil {
		return nil
	}
	data, _ := json.Marshal(s.unrolled(nil, new(maxShapeParts))) //nolint:errchkjson // it has no cycle left
	return data
}

// Hash tells a published shape from others. It is empty for no shape.
func (s *Shape) Hash() string {
	if s == nil {
		return ""
	}
	return Hash(string(s.JSON()))
}

func (s *Shape) unrolled(within []*Shape, budget *int) *Shape {
	if s == nil {
		return nil
	}
	if *budget--; *budget < 0 || slices.Contains(within, s) {
		return &Shape{}
	}
	within = append(within, s)
	flat := *s
	flat.Items, flat.Values, flat.Properties = s.Items.unrolled(within, budget), s.Values.unrolled(within, budget), maps.Clone(s.Properties)
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		flat.Properties[key] = s.Properties[key].unrolled(within, budget)
	}
	return &flat
}

// ReadShape reads what [Shape.JSON] wrote. With no data it returns nil.
func ReadShape(data []byte) (s *Shape, err error) {
	if len(data) > 0 {
		err = json.Unmarshal(data, &s)
	}
	return s, err
}

// Example returns a value of the shape, as indented JSON, for a person to fill in.
func (s *Shape) Example() string {
	data, _ := json.MarshalIndent(s.example(), "", "  ") //nolint:errchkjson // it is made of JSON's own types
	return string(data)
}

func (s *Shape) example() any {
	switch s.typeName() {
	case "object":
		object := map[string]any{}
		for key, part := range s.Properties {
			object[key] = part.example()
		}
		return object
	case "array":
		return []any{s.Items.example()}
	case "string":
		if s.Format == "date-time" {
			return zeroTime
		}
		return ""
	case "integer", "number":
		return 0
	case "boolean":
		return false
	}
	return nil
}

func (s *Shape) typeName() string {
	if s == nil || len(s.Type) == 0 {
		return ""
	}
	return s.Type[0]
}
