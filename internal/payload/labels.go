package payload

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
)

// MaxLabels is the most labels that can be given at once, or set on a run.
const MaxLabels = 16

// EncodeLabels checks labels, and returns them as JSON, or nil if there are none.
func EncodeLabels(labels map[string]string) ([]byte, error) {
	if len(labels) == 0 {
		return nil, nil
	}
	names := slices.Sorted(maps.Keys(labels))
	if len(names) > MaxLabels {
		return nil, fault.New(fault.TooLarge, "there are %d labels, over the limit of %d: drop some, such as %.80q", len(names), MaxLabels, names[len(names)-1])
	}
	for _, name := range names {
		if strings.Contains(name, "=") {
			return nil, fault.New(fault.Invalid, "the name of label %.80q has an = in it: remove that", name)
		}
		if err := errors.Join(
			CheckName(fmt.Sprintf("the name of label %.40q", name), name), CheckName(fmt.Sprintf("the value of label %.40q", name), labels[name]),
		); err != nil {
			return nil, err
		}
	}
	return json.Marshal(labels)
}

// ParseLabels reads labels as a person types them: each is NAME=VALUE.
func ParseLabels(typed []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, text := range typed {
		name, value, found := strings.Cut(text, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found {
			return nil, fault.New(fault.Invalid, "%.80q is not a label: write it as NAME=VALUE", text)
		}
		if other, twice := labels[name]; twice && other != value {
			return nil, fault.New(fault.Invalid, "label %.80q is given two values, and can have only one", name)
		}
		labels[name] = value
	}
	_, err := EncodeLabels(labels)
	return labels, err
}
