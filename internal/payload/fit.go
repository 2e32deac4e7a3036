package payload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Check says why valid JSON does not fit the shape: a value has the wrong type, or an object has an unknown key where a known
// one is missing. An extra key alone fits, and so does a missing one, or null. towpath.check_shape does the same for the top level.
func (s *Shape) Check(data []byte) error { return fitter{}.check(s, parse(data), "") }

// CheckResult is Check for what Go wrote itself. No other program adds keys to that, so it is quicker to suspect a rename.
func (s *Shape) CheckResult(data []byte) error { return fitter{wary: true}.check(s, parse(data), "") }

// Reads says why a value of another shape, with every part set, would not fit this one. That shape must have no cycle, as a stored one has not.
func (s *Shape) Reads(other *Shape) error { return fitter{}.check(s, other.sample(), "") }

// sample returns a value of the shape, as parse would. No part of it is zero, unless the shape allows anything there.
func (s *Shape) sample() any {
	switch s.typeName() {
	case "array":
		return []any{s.Items.sample()}
	case "object":
		object := map[string]any{}
		for key, part := range s.Properties {
			object[key] = part.sample()
		}
		if s.Values != nil {
			object["key"] = s.Values.sample()
		}
		return object
	}
	return map[string]any{"string": "text", "boolean": true, "integer": json.Number("1"), "number": json.Number("0.5")}[s.typeName()]
}

// NeedsValue reports whether null would be read as a zero that its sender did not give.
func (s *Shape) NeedsValue() bool {
	return s != nil && len(s.Type) == 1 && (s.Type[0] != "object" || len(s.Properties) > 0)
}

type fitter struct {
	// wary has an unknown key pass for a missing optional one if its value would fit there. Otherwise their names must be alike.
	wary bool
}

func parse(data []byte) (v any) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	_ = dec.Decode(&v) // what is not JSON is null, which leaves its refusal to others
	return v
}

func (f fitter) check(s *Shape, v any, place string) error {
	if !s.takes(v) {
		return fmt.Errorf("%s is %s, not %s", describePlace(place), withArticle(typeOf(v)), withArticle(s.typeName()))
	}
	switch v := v.(type) {
	case []any:
		for i := 0; s != nil && s.Items != nil && i < len(v); i++ {
			if err := f.check(s.Items, v[i], place+"["+strconv.Itoa(i)+"]"); err != nil {
				return err
			}
		}
	case map[string]any:
		if s.typeName() == "object" {
			return f.checkObject(s, v, place)
		}
	case string:
		if s != nil && s.Format == "date-time" && new(time.Time).UnmarshalText([]byte(v)) != nil {
			return fmt.Errorf("%s is not a time such as 2030-01-15T09:00:00Z", describePlace(place))
		}
	}
	return nil
}

func (f fitter) checkObject(s *Shape, object map[string]any, place string) error {
	known := slices.Sorted(maps.Keys(s.Properties))
	missing := slices.Clone(known)
	var unknown []string
	for _, key := range slices.Sorted(maps.Keys(object)) {
		part, name := s.Values, key
		if part == nil {
			// Like encoding/json, this prefers the exact key, and then ignores letter case.
			if i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, key) }); s.Properties[key] == nil && i >= 0 {
				name = known[i]
			}
			part = s.Properties[name]
		}
		if part == nil {
			if !looksZero(object[key]) { // nothing is lost with a zero
				unknown = append(unknown, key)
			}
			continue
		}
		missing = slices.DeleteFunc(missing, func(k string) bool { return k == name })
		if err := f.check(part, object[key], place+"."+key); err != nil {
			return err
		}
	}
	wary := f.wary && !s.addsKeys
	// The likeliest pair is named first.
	for _, couldBe := range []func(key, name string) bool{
		alike,
		func(key, name string) bool {
			return (wary || slices.Contains(s.Required, name)) && s.Properties[name].takes(object[key])
		},
		func(_, name string) bool { return slices.Contains(s.Required, name) || len(missing) == len(known) },
	} {
		for _, name := range missing {
			if i := slices.IndexFunc(unknown, func(key string) bool { return couldBe(key, name) }); i >= 0 {
				return fmt.Errorf("%s has the unknown key %.80q and lacks %q, which looks like a rename or a slip", describePlace(place), unknown[i], name)
			}
		}
	}
	return nil
}

// alike reports whether two keys begin with the same three characters, or end so, whatever their letter case.
func alike(a, b string) bool {
	x, y := []rune(strings.ToLower(a)), []rune(strings.ToLower(b))
	return len(x) >= 3 && len(y) >= 3 && (slices.Equal(x[:3], y[:3]) || slices.Equal(x[len(x)-3:], y[len(y)-3:])) &&
		max(len(x)-len(y), len(y)-len(x)) <= 2
}

func (s *Shape) takes(v any) bool {
	want, got := s.typeName(), typeOf(v)
	return want == "" || got == "null" || got == want || (got == "integer" && want == "number") || (got == "array" && s.Encoding != "")
}

func typeOf(v any) string {
	switch v := v.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case json.Number:
		if strings.ContainsAny(string(v), ".eE") {
			return "number"
		}
		return "integer"
	}
	return "null"
}

const zeroTime = "0001-01-01T00:00:00Z"

// looksZero reports whether parsed JSON is what Go writes for a zero value.
func looksZero(v any) bool {
	switch v := v.(type) {
	case map[string]any:
		for _, part := range v {
			if !looksZero(part) {
				return false
			}
		}
		return true
	case []any:
		return len(v) == 0
	}
	return v == nil || v == false || v == "" || v == json.Number("0") || v == zeroTime
}

func withArticle(typeName string) string {
	if strings.ContainsRune("aio", rune(typeName[0])) {
		return "an " + typeName
	}
	return "a " + typeName
}

func describePlace(place string) string {
	if place == "" {
		return "it"
	}
	return fmt.Sprintf("its part %.200q", strings.TrimPrefix(place, "."))
}
