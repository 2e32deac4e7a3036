package bulkresolve

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/towpath-dev/towpath/internal/fault"
)

func (f *File) readJSONLines(text []byte) error {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
			return fault.New(fault.Invalid, "line %d is not JSON: %v: write one whole object on each line", number, err)
		}
		if line[0] != '{' {
			return fault.New(fault.Invalid, "line %d is not a JSON object: write one on each line", number)
		}
		cells, problem, err := f.readObject(line)
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if err := f.add(number, cells, problem); err != nil {
			return err
		}
	}
	return nil
}

// readObject goes member by member, since decoding into a map would hide a second outcome.
func (f *File) readObject(object []byte) (cells map[string]string, problem string, err error) {
	d := json.NewDecoder(bytes.NewReader(object))
	if _, err := d.Token(); err != nil {
		return nil, "", err
	}
	cells = map[string]string{}
	for d.More() {
		token, err := d.Token()
		if err != nil {
			return nil, "", err
		}
		var value json.RawMessage
		if err := d.Decode(&value); err != nil {
			return nil, "", err
		}
		name, _ := token.(string)
		column := f.column(name)
		if column == "" {
			continue
		}
		if _, seen := cells[column]; seen {
			problem = "it has its " + column + " twice"
		}
		var text string
		switch {
		case column == columnResult:
			text = string(value)
		case json.Unmarshal(value, &text) == nil: // a string, or null
		case json.Unmarshal(value, new(json.Number)) == nil:
			text = string(value) // with every digit
		default:
			problem = "its " + column + " is neither text nor a number"
		}
		cells[column] = text
	}
	return cells, problem, nil
}
