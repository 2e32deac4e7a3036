package bulkresolve

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
)

// maxTitleLines is how far down the header may be.
const maxTitleLines = 100

func newCSVReader(text []byte, separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord = separator, -1
	r.TrimLeadingSpace = separator != '\t' // which would swallow the tab of an empty cell
	return r
}

// header is the first line that names the columns which a row needs.
type header struct {
	names     []string
	separator rune
	line      int    // from 1
	body      []byte // all that follows it
}

func findHeader(text []byte) (header, error) {
	for line := 1; line <= maxTitleLines && len(text) > 0; line++ {
		var first []byte
		first, text, _ = bytes.Cut(text, []byte("\n"))
		for _, separator := range ",;\t|" {
			names, err := newCSVReader(first, separator).Read()
			has := func(column string) bool {
				return slices.ContainsFunc(names, func(name string) bool { return columnsByName[fold(name)] == column })
			}
			if err == nil && has(columnOutcome) && (has(columnKey) || has(columnID)) {
				return header{names, separator, line, text}, nil
			}
		}
	}
	return header{}, fault.New(fault.Invalid, `it is not JSON Lines, and none of its first %d lines is a CSV header with the columns "outcome" and `+
		`either "key" or "id", separated by commas, semicolons, tabs or bars`, maxTitleLines)
}

func (f *File) readCSV(text []byte) error {
	h, err := findHeader(text)
	if err != nil {
		return err
	}
	columns := make([]string, len(h.names))
	for i, name := range h.names {
		column := f.column(name)
		if column != "" && slices.Contains(columns, column) {
			return fault.New(fault.Invalid, "line %d: two columns hold the %s: remove or rename one", h.line, column)
		}
		columns[i] = column
	}

	r := newCSVReader(h.body, h.separator)
	for {
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return fault.New(fault.Invalid, `line %d: %v: put a cell that holds a " in quotes, and double each one inside it`,
				h.line+syntax.StartLine, syntax.Err)
		}
		if err != nil {
			return err
		}
		for len(record) > 0 && strings.TrimSpace(record[len(record)-1]) == "" {
			record = record[:len(record)-1]
		}
		if len(record) == 0 {
			continue
		}
		cells, problem := map[string]string{}, ""
		for i, cell := range record[:min(len(record), len(columns))] {
			cells[columns[i]] = cell
		}
		if len(record) > len(columns) {
			problem = fmt.Sprintf("it has %d cells, but the header has %d: put a cell that holds a %q in quotes", len(record), len(columns), h.separator)
		}
		line, _ := r.FieldPos(0)
		if err := f.add(h.line+line, cells, problem); err != nil {
			return err
		}
	}
}
