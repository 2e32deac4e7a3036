package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/textfile"
)

// A payload's limit counts compact UTF-8. This leaves room for UTF-16 and indentation.
const maxInput = 8 * payload.DefaultMaxBytes

// readJSON reads a flag's value: JSON itself, @FILE, or - for standard input.
// The result is compact UTF-8, however the text was saved.
func readJSON(flag, value string, stdin io.Reader) (json.RawMessage, error) {
	data, err := readValue(value, stdin)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	var raw json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &raw)); ok {
		if strings.Contains(syntax.Error(), "exceeded max depth") {
			return nil, payload.Check(flag, data, len(data))
		}
		line, column := textfile.Place(data, int(syntax.Offset)-1)
		return nil, fmt.Errorf(`%s is not JSON: line %d, column %d: %w (give a value such as '{"id": 1}' or '"text"', @FILE, or -)`,
			flag, line, column, syntax)
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, raw)
	return compact.Bytes(), err
}

// addJSONFlag gives a command a required flag that holds JSON, and returns a way to read it.
func addJSONFlag(cmd *cobra.Command, name string) func() (json.RawMessage, error) {
	typed := cmd.Flags().String(name, "", "JSON, @FILE, or - for standard input")
	return func() (json.RawMessage, error) {
		if !cmd.Flags().Changed(name) {
			return nil, fmt.Errorf("--%s is required: give JSON, such as '{}'", name)
		}
		return readJSON("--"+name, *typed, cmd.InOrStdin())
	}
}

func readValue(value string, stdin io.Reader) ([]byte, error) {
	from := stdin
	switch {
	case value == "-" || value == "@-":
	case strings.HasPrefix(value, "@"):
		file, err := os.Open(value[1:])
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	default:
		return []byte(value), nil
	}
	data, err := io.ReadAll(io.LimitReader(from, maxInput+1))
	if len(data) > maxInput {
		return nil, fmt.Errorf("it is far over the limit of %d bytes", payload.DefaultMaxBytes)
	}
	return data, err
}
