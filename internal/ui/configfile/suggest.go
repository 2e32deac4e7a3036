package configfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// unknownKey describes a key that the file's type lacks, with the likely fix.
func unknownKey(root reflect.Type, path []string) string {
	t := root
	for i, name := range path {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() == reflect.Map {
			t = t.Elem()
			continue
		}
		known := keysOf(t)
		if at := slices.Index(known, strings.ToLower(name)); at >= 0 {
			t = reflect.VisibleFields(t)[at].Type
			continue
		}
		return fmt.Sprintf("%.120q is not a key: %s", strings.Join(path[:i+1], "."), fix(name, known, keysOf(root), i > 0))
	}
	return fmt.Sprintf("%.120q is not a key", strings.Join(path, "."))
}

func keysOf(t reflect.Type) (keys []string) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		keys = append(keys, field.Tag.Get("toml"))
	}
	return keys
}

func fix(typed string, known, topLevel []string, nested bool) string {
	typed = strings.ToLower(typed[:min(len(typed), 64)])
	if nested && slices.Contains(topLevel, typed) {
		return "move it above the first [heading]"
	}
	known = slices.DeleteFunc(slices.Clone(known), func(key string) bool { return key == "" })
	if len(known) == 0 {
		return "what it stands under takes a plain value"
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(typed, a) - distance(typed, b) })
	if distance(typed, nearest) <= max(2, len(typed)/4) {
		return fmt.Sprintf("did you mean %s?", nearest)
	}
	return "use one of " + strings.Join(known, ", ")
}

// distance counts the edits that turn one word into the other.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
